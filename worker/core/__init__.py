"""The worker without I/O: records go in, and what to commit comes out."""
