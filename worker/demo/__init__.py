"""The real producer and worker, on the broker that is built into librdkafka."""
