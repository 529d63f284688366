"""A real single-node Apache Kafka on loopback, for tests, benchmarks and trying things by hand.

`python -m tests.broker [--port 9092] [TOPIC...]` runs one until Ctrl-C. It needs Java 17, and Maven
the first time, to fetch the jars into the user's cache folder.
"""

import argparse
import contextlib
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Self

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

HOST = "127.0.0.1"
POM = Path(__file__).with_suffix(".pom.xml")
TIMEOUT_SECONDS = 90
CLUSTER_ID = "c3JlLXN0cmVhbS10ZXN0cw"
JAVA_OPTIONS = ("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN")

# Timeouts and sweep intervals stay stock, so that recovery takes as long here as in production.
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "auto.create.topics.enable": "false",
}

# Its input ends only if this process dies without stopping the broker, as under SIGKILL.
WATCHDOG = 'read -r _; kill -9 "$1"; rm -rf "$2"'


class BrokerError(RuntimeError):
    """The broker could not be fetched or started."""


class Broker:
    """A broker that keeps its ports and data from one start to the next, until it is closed.

    `settings` add to or replace those in `server.properties`.
    """

    def __init__(self, settings: Mapping[str, object] | None = None, port: int = 0) -> None:
        self._classpath = _fetch_jars() / "*"
        with _bind(port) as clients, _bind(0) as controller:
            self.port: int = clients.getsockname()[1]
            controller_address = f"{HOST}:{controller.getsockname()[1]}"
        self.address = f"{HOST}:{self.port}"
        self._folder = Path(tempfile.mkdtemp(prefix="sre-kafka-"))
        self._properties = self._folder / "server.properties"
        self.data = self._folder / "data"
        self._log = self._folder / "broker.log"
        self._running: tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]] | None = None
        properties = {
            **SETTINGS,
            "controller.quorum.voters": f"1@{controller_address}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller_address}",
            "log.dirs": self.data,
            **(settings or {}),
        }
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> None:
        """Start the broker, unless it is running, and wait until it can serve a transaction."""
        if self._running:
            return
        if not self.data.exists():
            _run(self._java("kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c"))
        # In sessions of their own, Ctrl-C reaches neither, and this process stops them in order.
        with self._log.open("ab") as log:
            jvm = subprocess.Popen(
                self._java("kafka.Kafka"), stdout=log, stderr=log, start_new_session=True
            )
        watchdog = subprocess.Popen(
            ["sh", "-c", WATCHDOG, "watchdog", str(jvm.pid), self._folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self._running = jvm, watchdog
        self._wait_until(lambda: socket.create_connection((HOST, self.port)).close())
        warm_up = Producer({**self._client_settings(), "transactional.id": "broker-warm-up"})
        self._wait_until(lambda: warm_up.init_transactions(1))

    def stop(self) -> None:
        """Shut down cleanly."""
        if self._running:
            jvm, _ = self._running
            jvm.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                jvm.wait(TIMEOUT_SECONDS)
        self.kill()

    def kill(self) -> None:
        """Crash, by SIGKILL."""
        for process in self._running or ():
            process.kill()
            process.communicate()
        self._running = None

    def close(self) -> None:
        """Kill the broker and delete its data."""
        self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def create_topic(self, name: str, partitions: int = 1, **config: object) -> None:
        """Create a topic and wait for its leaders. `retention_ms=1` sets `retention.ms`."""
        admin = AdminClient(self._client_settings())
        settings = {key.replace("_", "."): str(value) for key, value in config.items()}
        admin.create_topics([NewTopic(name, partitions, 1, config=settings)])[name].result()
        reader = Consumer({**self._client_settings(), "group.id": "broker-warm-up"})
        with contextlib.closing(reader):
            for index in range(partitions):
                partition = TopicPartition(name, index)
                self._wait_until(partial(reader.get_watermark_offsets, partition, timeout=1))

    def _java(self, *arguments: str) -> list[str | Path]:
        return ["java", *JAVA_OPTIONS, "-cp", self._classpath, *arguments, self._properties]

    def _client_settings(self) -> dict[str, str | int | float | bool]:
        return {"bootstrap.servers": self.address, "log_level": 0, "retry.backoff.ms": 10}

    def _wait_until(self, attempt: Callable[[], object]) -> None:
        """Repeat a request until it succeeds, the broker dies or time runs out."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._running and self._running[0].poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError, KafkaException):
                attempt()
                return
            time.sleep(0.02)
        self.kill()
        raise BrokerError(f"Kafka did not answer. Its log ends:\n{self._log.read_text()[-4000:]}")


def missing_tools() -> str | None:
    """Why no broker can run on this machine, if none can."""
    needed = ["java"] if _jar_folder().exists() else ["java", "mvn"]
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        return f"{' and '.join(missing)} not found: real Kafka needs Java 17 or later, and Maven"
    return None


def _jar_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "sre-stream" / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"


def _fetch_jars() -> Path:
    if reason := missing_tools():
        raise BrokerError(reason)
    folder = _jar_folder()
    if not folder.exists():
        print(f"Fetching Kafka into {folder}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that an interrupted fetch is never taken for a whole one.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            jars = Path(scratch, "jars")
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
            _run(["mvn", "-B", "-q", "-f", POM, *goal, f"-DoutputDirectory={jars}"])
            if not folder.exists():
                jars.rename(folder)
    return folder


def _run(command: list[str | Path]) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise BrokerError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


def _bind(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise BrokerError(f"cannot listen on port {port}: choose another with --port") from error


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.broker", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help="topics to create")
    parser.add_argument("--port", type=int, default=9092)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt), Broker(port=options.port) as broker:
            for topic in options.topics:
                broker.create_topic(topic)
            print(f"Kafka is ready on {broker.address}. Ctrl-C stops it.", flush=True)
            signal.pause()
    except BrokerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
