"""The SRE learner: a library that knows nothing of Kafka or Prometheus."""
