"""Imported once by the server that tests fork `sre` processes from, which saves a second each."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import worker.cli  # noqa: F401
from worker.kafka.service import compile_kernels

compile_kernels()
