"""The thin shell around Kafka."""
