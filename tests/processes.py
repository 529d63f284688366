"""Runs the `sre` command in real processes, forked from one that has its kernels loaded."""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from pathlib import Path

TIMEOUT_SECONDS = 90  # a first run compiles kernels

_forks = multiprocessing.get_context("forkserver")


def preload(*modules):
    """What the forks inherit, besides the worker. Benchmarks add nothing, as they weigh them."""
    _forks.set_forkserver_preload(["tests.preloaded", *modules])


preload()


def wait_until(condition, seconds=TIMEOUT_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def _main(arguments, environment, folder):
    from worker.cli import main

    os.environ.clear()  # it is the fork server's, as some earlier test had it
    os.environ.update(environment)
    for descriptor, name in (1, "stdout"), (2, "stderr"):
        os.dup2(os.open(Path(folder, name), os.O_WRONLY), descriptor)
    sys.argv = ["sre", *arguments]
    main()


class Process:
    """`sre` in the background. Leaving its `with` block stops it."""

    def __init__(self, *arguments):
        self._folder = tempfile.TemporaryDirectory()
        for name in "stdout", "stderr":
            Path(self._folder.name, name).touch()
        arguments = [str(argument) for argument in arguments]
        self._process = _forks.Process(
            target=_main, args=(arguments, dict(os.environ), self._folder.name)
        )
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.terminate()  # a killed worker's successor would wait for its session to end
        self._process.join(5)
        self._process.kill()
        self._process.join()
        self.stdout, self.stderr = Path(self._folder.name, "stdout").read_text(), self.log
        self._folder.cleanup()

    @property
    def log(self):
        return Path(self._folder.name, "stderr").read_text()

    def signal(self, number):
        os.kill(self.pid, number)

    def wait(self, seconds=TIMEOUT_SECONDS):
        """The exit status, or None if it is still running."""
        self._process.join(seconds)
        return self._process.exitcode

    def wait_for(self, pattern, times=1):
        def seen():
            running = self._process.is_alive()
            found = len(re.findall(pattern, self.log)) >= times
            assert found or running, self.log
            return found

        wait_until(seen)


def sre(*arguments, status=0):
    """Run a command to its end. The result has `stdout` and `stderr`."""
    with Process(*arguments) as process:
        assert process.wait() == status, process.log
    assert "Traceback" not in process.stderr, process.stderr
    return process
