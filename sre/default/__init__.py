"""The default preset's learner. docs/default-learner.md explains it."""
