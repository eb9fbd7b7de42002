/** The benchmarks: starts Millrace and Apache Kafka in turn, drives their clients, and reports. */
@NullMarked
package io.millrace.bench;

import org.jspecify.annotations.NullMarked;
