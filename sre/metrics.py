"""Quality metrics from tallies of predictions, which can be pooled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from sre.arrays import Floats, Ints

METRICS = (
    "accuracy",
    "precision",
    "f1",
    "g_mean",
    "auc",
    "average_precision",
    "recall_minority",
    "recall_majority",
)
PAPER_METRICS = ("accuracy", "f1", "g_mean", "recall_minority", "auc", "recall_majority")
TITLES = {
    "g_mean": "G-mean",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "Average precision",
    "precision": "Precision",
    "recall_minority": "Recall, minority",
    "recall_majority": "Recall, majority",
    "accuracy": "Accuracy",
}
# Past this many distinct scores a pool rounds them, which bounds its memory.
MAX_DISTINCT_SCORES = 1 << 16

Metrics = dict[str, Any]


class Scores(Struct, frozen=True):
    """Scores in ascending order, and how often each came."""

    values: Floats
    counts: Ints

    def __post_init__(self) -> None:
        if self.values.ndim != 1 or self.values.shape != self.counts.shape:
            raise ValueError("scores and their counts differ in shape")

    def below(self, limits: Floats, inclusive: bool = False) -> Ints:
        running = np.concatenate(([0], self.counts.cumsum()))
        return running[self.values.searchsorted(limits, "right" if inclusive else "left")]


class Tally(Struct, frozen=True):
    """Class 0 is the negative class, and all others count as positive."""

    confusion: Ints  # [true class, predicted class]
    positive_scores: Scores
    negative_scores: Scores

    @classmethod
    def of(cls, labels: Ints, predictions: Ints, scores: Floats, classes: int) -> "Tally":
        confusion = np.bincount(labels * classes + predictions, minlength=classes**2)
        sides = (np.sort(scores[side]) for side in (labels != 0, labels == 0))
        positive, negative = (Scores(side, np.ones(len(side), np.int64)) for side in sides)
        return cls(confusion.reshape(classes, classes), positive, negative)

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def positives(self) -> int:
        return int(self.confusion[1:].sum())

    @property
    def outcomes(self) -> tuple[int, int, int, int]:
        """True negatives, false positives, false negatives and true positives."""
        negative, *positive = self.confusion.tolist()
        missed = sum(row[0] for row in positive)
        return negative[0], sum(negative[1:]), missed, sum(map(sum, positive)) - missed

    def metrics(self, class_names: Sequence[str] = ()) -> Metrics:
        """Every metric as a fraction, or None where it is undefined.

        With more than two classes, `recall` holds each one's recall under its name.
        """
        tn, fp, fn, tp = self.outcomes
        rows = self.confusion.tolist()
        recalls = [_ratio(row[index], sum(row)) for index, row in enumerate(rows)]
        known = [recall for recall in recalls if recall is not None]
        both_sides = tp + fn > 0 and tn + fp > 0
        auc, average_precision = self._ranking(tp + fn, tn + fp)
        metrics: Metrics = {
            "accuracy": _ratio(sum(row[i] for i, row in enumerate(rows)), tn + fp + fn + tp),
            "precision": _ratio(tp, tp + fp),
            "f1": _ratio(2 * tp, 2 * tp + fp + fn) if tp + fn else None,
            "g_mean": float(np.prod(known) ** (1 / len(known))) if both_sides else None,
            "auc": auc,
            "average_precision": average_precision,
            "recall_minority": _ratio(tp, tp + fn),
            "recall_majority": recalls[0],
        }
        if len(class_names) > 2:
            metrics["recall"] = dict(zip(class_names, recalls, strict=True))
        return metrics

    def _ranking(self, positives: int, negatives: int) -> tuple[float | None, float | None]:
        """The area under the ROC curve, and average precision."""
        if not positives:
            return None, None
        scores, counts = self.positive_scores.values, self.positive_scores.counts
        beaten = self.negative_scores.below(scores)
        beaten_or_tied = self.negative_scores.below(scores, inclusive=True)
        wins = (counts * (beaten + beaten_or_tied)).sum().item()
        caught = positives - self.positive_scores.below(scores)
        precisions = caught / (caught + negatives - beaten)
        average_precision = float((counts * precisions).sum() / positives)
        return _ratio(wins, 2 * positives * negatives), average_precision


def pool(tallies: Sequence[Tally]) -> Tally:
    """One tally of all the given ones' predictions."""
    sides = [tally.positive_scores for tally in tallies], [t.negative_scores for t in tallies]
    bits = [np.concatenate([part.values for part in side]).view(np.int64) for side in sides]
    # Scores are never negative, so their bits sort as they do, and clearing the low ones
    # rounds them by a share of their size: tiny scores stay apart.
    ordered = np.sort(np.concatenate(bits))
    differences = ordered[1:] ^ ordered[:-1]
    cleared = 0
    while np.count_nonzero(differences >> cleared) >= MAX_DISTINCT_SCORES:
        cleared += 1 if cleared >= 32 else 32
    pooled = []
    for side, side_bits in zip(sides, bits, strict=True):
        values, places = np.unique(side_bits >> cleared << cleared, return_inverse=True)
        counts = np.concatenate([part.counts for part in side])  # fractions, once they have faded
        totals = np.bincount(places, counts).astype(counts.dtype)
        pooled.append(Scores(values.view(np.float64), totals))
    return Tally(np.sum([tally.confusion for tally in tallies], axis=0), *pooled)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
