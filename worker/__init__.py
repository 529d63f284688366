"""The service: a core without I/O inside a thin Kafka shell."""
