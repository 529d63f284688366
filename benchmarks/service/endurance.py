"""Memory over ten million events, then a kill at full speed, with the broker's stock timeouts."""

import re
import time
from collections.abc import Iterator

from benchmarks.harness import SRE, Figure, background, resident_megabytes, run
from tests.app import App
from tests.broker import Broker
from tests.processes import wait_until

MILLIONS = 10
SPARE_ROWS = 1_000_000  # so that the kill finds the worker busy


def figures() -> Iterator[Figure]:
    with Broker() as broker:
        app = App(broker, "events")
        run(SRE, "produce", "sea_s", *app.where[:4], "--rows", MILLIONS * 10**6 + SPARE_ROWS)
        worker = "worker", *app.where, "--metrics-port", 0
        memory = []
        with background(*worker, ready="reading") as first:
            for million in range(1, MILLIONS + 1):
                while (app.committed() or 0) < million * 10**6:
                    time.sleep(0.2)
                memory.append(resident_megabytes(first.pid))
        killed = time.monotonic()
        with background(*worker, ready="reading") as second:
            resumed = app.committed()
            wait_until(lambda: app.committed() > resumed)
            takeover = time.monotonic() - killed
        for million in 1, MILLIONS // 2, MILLIONS:
            yield Figure(f"memory after {million} million events", memory[million - 1], "MB")
        yield Figure("restoring", float(re.findall(r"restored in (\S+)", second.log)[0]), "s")
        yield Figure("from SIGKILL to the next committed prediction", takeover, "s")
