"""The learner's settings. Importing them is quick: the command line reads its defaults here."""

from dataclasses import dataclass

PRESETS = ("default", "paper")


@dataclass(frozen=True)
class LearnerSettings:
    preset: str = "default"
    chunk_size: int = 1000
    seed: int = 0
