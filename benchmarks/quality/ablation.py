"""What each part of the default learner is worth: the same streams, with one part taken out."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Figure
from benchmarks.quality.default import SEEDS, pooled_merit
from benchmarks.quality.replay import replay, stream, table_of
from benchmarks.quality.shapes import CHECKING, TUNING
from sre.default import concept, detector, drift, examples, forest, opinions, threshold
from sre.default.corrector import Corrector
from sre.model import Model

ROWS = 100_000


@contextmanager
def _silenced(member: int) -> Iterator[None]:
    """A weight that starts at zero stays there while its input is zero."""
    consult = concept.Concept.consult

    def without(*arguments: Any) -> concept.Consultation:
        seen = consult(*arguments)
        seen.opinions[:, member] = 0
        return seen

    first = [weight * (place != member) for place, weight in enumerate(detector.FIRST_BLEND)]
    with (
        patch.object(concept.Concept, "consult", without),
        patch.object(detector, "FIRST_BLEND", first),
    ):
        yield


def _variants() -> dict[str, AbstractContextManager[Any]]:
    members = enumerate(opinions.MEMBERS, opinions.TREES)
    return {
        "nothing": nullcontext(),
        **{name: _silenced(member) for member, name in members},
        "selection of hard examples": patch.object(examples, "EASY", 1e6),
        "correction of scores": patch.object(Corrector, "correct", return_value=[]),
        "pruning": patch.object(forest, "PRUNING", 0.0),
        "tuned ridge": patch.object(forest.Forest, "tune_ridge"),
        "drift detection": patch.object(drift, "ALARM", np.inf),
        "early blocks": patch.object(Model, "early_rows", None),
        "learning when surprised": patch.object(drift, "SURPRISE", np.inf),
        "recall of concepts": patch.object(detector, "CONCEPTS", 1),
        "moving threshold": patch.object(threshold.Outcomes, "threshold", return_value=0.5),
    }


def figures() -> Iterator[Figure]:
    """The mean of G-mean and F1, test-then-train."""
    seed = SEEDS[0]
    tables = {name: stream(name, seed, ROWS) for name in ("sea_g", "hyper", "rbf_gr", "domain2")}
    recipes = CHECKING | {name: TUNING[name] for name in ("plane", "balls", "sphere")}
    tables |= {name: table_of(*recipe.draw(seed)) for name, recipe in recipes.items()}
    for part, variant in _variants().items():
        with variant:
            merits = {name: pooled_merit(replay(table)) for name, table in tables.items()}
        for name, merit in merits.items():
            yield Figure(f"without {part}, {name}", merit, "%")
