"""Speed, measured beside peers in the same run.

A benchmark is a module whose `comparisons()` yields `harness.Comparison`s, listed in `__main__`.
"""
