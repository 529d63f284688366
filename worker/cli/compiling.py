"""Tells someone at a terminal why a first run is silent for so long."""

import logging
import sys

from numba.core import event

log = logging.getLogger("sre")


class _Notice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            log.info("compiling for this processor; later runs start sooner")

    def on_end(self, _: object) -> None:
        pass


def announce_compiling() -> None:
    if sys.stderr.isatty():
        event.register("numba:compile", _Notice())  # a kernel from the cache sends no such event
