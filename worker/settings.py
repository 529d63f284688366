"""What a worker is told to do."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from producers.formats import MSGPACK, Format
from sre.errors import UserError
from sre.fields import Fields
from sre.options import Options, apply_options
from sre.settings import LearnerSettings

StartFrom = Literal["earliest", "latest"] | datetime

_MAX_NAME_LENGTH = 249 - len(".dead-letter")


@dataclass(frozen=True)
class Application:
    """One model and its topics. The name is also its consumer group."""

    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"[A-Za-z0-9._-]{{1,{_MAX_NAME_LENGTH}}}", self.name):
            raise UserError(
                f"{self.name!r} cannot name Kafka topics; give a --name of up to "
                f"{_MAX_NAME_LENGTH} letters, digits, dots, dashes and underscores"
            )

    @classmethod
    def named(cls, name: str | None, topic: str | None) -> "Application":
        if not name and not topic:
            raise UserError("say which application with --name or --topic")
        return cls(name or f"{topic}.sre")

    @property
    def predictions(self) -> str:
        return f"{self.name}.predictions"

    @property
    def metrics(self) -> str:
        return f"{self.name}.metrics"

    @property
    def dead_letter(self) -> str:
        return f"{self.name}.dead-letter"

    @property
    def journal(self) -> str:
        return f"{self.name}.examples"

    @property
    def state(self) -> str:
        return f"{self.name}.state"

    @property
    def topics(self) -> tuple[str, ...]:
        return self.predictions, self.metrics, self.dead_letter, self.journal, self.state


@dataclass(frozen=True)
class LabelSettings:
    topic: str
    format: Format = MSGPACK
    id_field: str | None = None  # None is the same as the events'
    label_field: str | None = None
    all_positive: bool = False
    timeout: int = 7 * 86_400_000  # in milliseconds
    as_negatives: bool = False


@dataclass(frozen=True)
class WorkerSettings:
    topic: str
    application: Application
    format: Format = MSGPACK
    # Only those that the user gave: the rest keep the stored model's values.
    model_options: Options = field(default_factory=dict)
    learn: bool = True
    dead_letter_payload: bool = False
    reasons: bool = False
    start_from: StartFrom | None = None
    until_end: bool = False
    labels: LabelSettings | None = None
    chunk_timeout: float | None = None  # in seconds
    state_dir: Path | None = None

    def __post_init__(self) -> None:
        apply_options(self.model_options, LearnerSettings(), Fields())  # refuses a wrong one now
        if self.reasons and self.model_options.get("preset") == "paper":
            raise UserError("the paper preset gives no reasons; leave out --reasons or --preset")
        for topic in set(self.inputs) & set(self.application.topics):
            raise UserError(f"{topic} is one of the worker's own topics; change --name")
        if self.labels and self.labels.topic == self.topic:
            raise UserError("--labels-topic is the topic of events; leave it out for inline labels")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.topic, self.labels.topic) if self.labels else (self.topic,)
