"""Where streams come from: generators, files, and replay onto a topic."""
