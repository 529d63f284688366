"""The learner's settings. Importing them is quick: the command line reads its defaults here."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from sre.errors import UserError

PRESETS = ("default", "paper")

# The named objectives, and how much of each is G-mean. The rest is F1.
G_MEAN_SHARES = {"balanced": 0.5, "g-mean": 1.0, "f1": 0.0}

# A trained model keeps these for life. The others take effect from its next block.
FIXED_SETTINGS = ("preset", "ensemble_size")


def _number(default: float, low: float, high: float, help: str) -> Any:
    return field(default=default, metadata={"help": help, "range": (low, high)})


def _checked_objective(given: object) -> str:
    objective = str(given).lower().replace("_", "-")
    with suppress(ValueError):
        if objective in G_MEAN_SHARES or 1e-9 <= float(objective) <= 1e9:
            return objective
    raise UserError(
        f"objective is {given!r}: use {', '.join(G_MEAN_SHARES)}, "
        "or the number of false alerts that a missed positive costs"
    )


@dataclass(frozen=True)
class LearnerSettings:
    """From `ensemble_size` on, only the paper preset uses them; the defaults are its and MOA's.

    >>> LearnerSettings(ensemble_size=0)
    Traceback (most recent call last):
    sre.errors.UserError: ensemble_size is 0: use a whole number from 1 to 200
    """

    preset: str = field(default="default", metadata={"help": "Which learner to run."})
    chunk_size: int = _number(1000, 1, 1_000_000, "Labelled rows in a chunk (d).")
    seed: int = _number(0, 0, 2**63 - 1, "Seed of the learner's random choices.")
    objective: str = field(
        default="balanced",
        metadata={
            "help": "What predictions maximise: g-mean, f1, or balanced, their mean. "
            "Or a number: how many false alerts a missed positive costs."
        },
    )
    alert_rate: float = _number(0.0, 0, 1, "Flag this top share of the events instead; 0 is off.")
    ensemble_size: int = _number(10, 1, 200, "Trees in the ensemble (c).")
    memory_blocks: int = _number(30, 0, 10_000, "Past blocks whose rare examples are kept (w).")
    balance_ratio: float = _number(0.5, 0, 1, "Rare examples per common one after resampling (f).")
    shortlist_ratio: float = _number(0.8, 0, 10, "The same ratio for the similar shortlist (f').")
    neighbours: int = _number(5, 1, 100, "Neighbours that tell noise and borderline examples (k).")
    example_weight: float = _number(2.0, 0.01, 1000, "Mean weight of an example in an update.")
    candidate_weight: float = _number(24.0, 0.01, 1000, "Weight of an example in a new tree.")
    grace_period: int = _number(200, 1, 10**9, "Weight a leaf learns between attempts to split.")
    split_confidence: float = _number(1e-7, 1e-100, 1, "Allowed chance of a wrong split (delta).")
    tie_threshold: float = _number(0.05, 0, 1, "Hoeffding bound below which a tie is broken.")
    max_leaves: int = _number(1000, 1, 100_000, "Most leaves in a tree; wide data gets fewer.")

    @property
    def without_effect(self) -> list[str]:
        """The paper's parameters that were changed, if this preset does not use them."""
        names = [setting.name for setting in fields(self)]
        papers = names[names.index("ensemble_size") :] if self.preset != "paper" else []
        return [name for name in papers if getattr(self, name) != getattr(LearnerSettings, name)]

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise UserError(f"preset is {self.preset!r}: use one of {', '.join(PRESETS)}")
        for setting in fields(self):
            if "range" not in setting.metadata:
                continue
            value = getattr(self, setting.name)
            low, high = setting.metadata["range"]
            whole = setting.type is int
            is_number = isinstance(value, Integral if whole else Real)
            if isinstance(value, bool) or not (is_number and low <= value <= high):
                kind = "a whole number" if whole else "a number"
                raise UserError(f"{setting.name} is {value!r}: use {kind} from {low} to {high}")
            # NumPy's scalars, or an int for a float, would compile the kernels again.
            object.__setattr__(self, setting.name, int(value) if whole else float(value))
        object.__setattr__(self, "objective", _checked_objective(self.objective))
        if self.preset == "paper" and self.objective != LearnerSettings.objective:
            raise UserError("the paper preset predicts by vote: leave objective out")
        if self.shortlist_ratio < self.balance_ratio:
            raise UserError(
                f"shortlist_ratio is {self.shortlist_ratio}: "
                f"raise it to at least balance_ratio, {self.balance_ratio}"
            )
