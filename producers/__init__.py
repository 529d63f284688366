"""Where streams come from: generators, and replay onto a topic."""
