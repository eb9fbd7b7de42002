package io.millrace.broker.kafka.admin;

import io.millrace.api.KafkaConfigs;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigSource;

/** A config as it is read back. */
record ConfigValue(String name, String value, KafkaConfigs.ValueType type, ConfigSource source) {}
