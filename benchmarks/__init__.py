"""Speed and quality, measured beside peers in the same run.

A benchmark is a function that yields `harness.Comparison`s or `harness.Figure`s. Each package lists
its own in `BENCHMARKS`.
"""
