import time

import pytest
from confluent_kafka import KafkaException

from worker.kafka.cluster import Cluster
from worker.kafka.transaction import Writer


@pytest.mark.parametrize("call", [Writer.flush, Writer.commit])
def test_a_writer_fenced_with_receipts_pending_raises_kafkas_error(broker, topic, call):
    broker.create_topic(topic)
    cluster = Cluster(broker.address)
    fenced = Writer(cluster, topic)
    fenced.begin()
    successor = Writer(cluster, topic)
    fenced.send_tracked(topic, [b"a"] * 100)
    time.sleep(1)  # as if frozen: the fatal error and the failed deliveries are both queued
    with pytest.raises(KafkaException):
        call(fenced)
    fenced.close()
    successor.close()
