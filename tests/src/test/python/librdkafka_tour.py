"""Takes JavaClientTour's steps with librdkafka, and prints what it saw."""

import select
import sys
import time

from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)

step, servers, protocol, topic, output = sys.argv[1:]
PATIENCE = 60


def new_producer(**settings):
    return Producer({"bootstrap.servers": servers} | {name.replace("_", "."): v for name, v in settings.items()})


def new_consumer(isolation="read_committed"):
    return Consumer(
        {
            "bootstrap.servers": servers,
            "group.id": topic,
            "group.protocol": protocol,
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "isolation.level": isolation,
        }
    )


def send(producer, to, partition, values):
    failures = []
    # Otherwise a client that is connected already asks about a new topic only at its next tick, within a second.
    producer.list_topics(to, PATIENCE)
    for value in values:
        producer.produce(
            to,
            value,
            partition=partition,
            on_delivery=lambda error, _: error and failures.append(error),
        )
    if producer.flush(PATIENCE) or failures:
        sys.exit(f"not written: {failures}")


def poll_until(consumer, is_enough):
    values = []
    deadline = time.monotonic() + PATIENCE
    while not is_enough(values):
        if time.monotonic() > deadline:
            sys.exit(f"the consumer got only {values}")
        message = consumer.poll(0.1)
        if message is None:
            continue
        if message.error() and message.error().code() == KafkaError._TRANSPORT:
            continue
        if message.error():
            raise KafkaException(message.error())
        values.append(message.value().decode())
    return values


def read(name, is_enough, isolation="read_committed"):
    consumer = new_consumer(isolation)
    consumer.assign([TopicPartition(name, 0, 0)])
    values = poll_until(consumer, is_enough)
    consumer.close()
    return values


def codecs():
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        producer = new_producer(compression_type=codec, enable_idempotence=codec != "none")
        send(producer, topic, 0, [f"{codec} record {i}" for i in range(100)])
    return read(topic, lambda values: len(values) >= 500)


def group():
    producer = new_producer()
    for turn in ("first", "second"):
        for partition in range(3):
            send(producer, topic, partition, [f"{turn} {partition}"])
        member = new_consumer()
        member.subscribe([topic])
        yield from sorted(poll_until(member, lambda values: len(values) >= 3))
        member.commit(asynchronous=False)
        member.close()


def transactions():
    send(new_producer(), topic, 0, ["input"])
    member = new_consumer()
    member.subscribe([topic])
    poll_until(member, bool)
    producer = new_producer(transactional_id=output)
    producer.init_transactions(PATIENCE)
    for fate, end in (
        ("aborted", producer.abort_transaction),
        ("committed", producer.commit_transaction),
    ):
        producer.begin_transaction()
        send(producer, output, 0, [fate])
        producer.send_offsets_to_transaction([TopicPartition(topic, 0, 1)], member.consumer_group_metadata(), PATIENCE)
        end(PATIENCE)
        offset = member.committed([TopicPartition(topic, 0)], PATIENCE)[0].offset
        yield f"offset {offset if offset >= 0 else 'none'}"
    member.close()
    for isolation in ("read_committed", "read_uncommitted"):
        yield f"{isolation} [{', '.join(read(output, lambda values: 'committed' in values, isolation))}]"


def failover():
    """Writes and reads one partition until standard input closes, and a little longer."""
    partition = int(output)
    producer = new_producer(enable_idempotence=True)
    consumer = new_consumer()
    consumer.assign([TopicPartition(topic, partition, 0)])
    send(producer, topic, partition, ["0"])
    seen = poll_until(consumer, bool)
    print("under way", file=sys.stderr, flush=True)
    count = 1
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        producer.produce(topic, str(count), partition=partition)
        count += 1
    send(producer, topic, partition, [str(count)])
    seen += poll_until(consumer, lambda values: values[-1:] == [str(count)])
    consumer.close()
    yield "each once, in order" if seen == [str(i) for i in range(count + 1)] else seen


STEPS = {
    "codecs": codecs,
    "group": group,
    "transactions": transactions,
    "failover": failover,
}
print(*STEPS[step](), sep="\n")
