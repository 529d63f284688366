"""Imported once by the server that tests fork `sre` processes from, which saves a second each."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import worker.cli
import worker.kafka.service  # noqa: F401
from sre.learners import compile_kernels

compile_kernels()
