"""SRE as a scikit-learn estimator."""

import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from msgspec import Struct
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from sre import inputs
from sre.arrays import Floats, Ints
from sre.errors import UserError
from sre.explanations import reasons
from sre.fields import Fields
from sre.model import Model, Scored, Snapshot, read_model_file
from sre.settings import LearnerSettings
from sre.snapshot import pack, write_file
from sre.table import Table

_SETTINGS = [setting.name for setting in fields(LearnerSettings) if setting.name != "seed"]


class _Interface(Struct):
    """How the estimator's caller names classes and columns."""

    labels: list[Any]  # in the model's order, the common class first
    names: tuple[str, ...] = ()  # of the columns, by position
    named: bool = False  # by the caller, in a data frame


class _SavedEstimator(Snapshot):
    interface: _Interface | None = None


class SREClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The selection-based resampling ensemble, for rare classes on a drifting stream.

    X is an array, a data frame or a list of dicts, and may hold text and missing values. Fields
    named `id` and `label` are never features. `nominal` names numeric fields that are categories,
    and `drop` those to leave out; an array's columns are named x1, x2 and so on. The other
    parameters are those of `sre.settings.LearnerSettings`.

    >>> X = np.random.default_rng(0).random((3000, 2))
    >>> model = SREClassifier().partial_fit(X, X[:, 0] > 0.9)
    >>> model.predict([[0.2, 0.5], [0.97, 0.5]])
    array([False,  True])
    """

    def __init__(
        self,
        chunk_size: int = LearnerSettings.chunk_size,
        preset: str = LearnerSettings.preset,
        random_state: Any = LearnerSettings.seed,
        *,
        objective: str | float = LearnerSettings.objective,
        alert_rate: float = LearnerSettings.alert_rate,
        nominal: Sequence[str] = (),
        drop: Sequence[str] = (),
        ensemble_size: int = LearnerSettings.ensemble_size,
        memory_blocks: int = LearnerSettings.memory_blocks,
        balance_ratio: float = LearnerSettings.balance_ratio,
        shortlist_ratio: float = LearnerSettings.shortlist_ratio,
        neighbours: int = LearnerSettings.neighbours,
        example_weight: float = LearnerSettings.example_weight,
        candidate_weight: float = LearnerSettings.candidate_weight,
        grace_period: int = LearnerSettings.grace_period,
        split_confidence: float = LearnerSettings.split_confidence,
        tie_threshold: float = LearnerSettings.tie_threshold,
        max_leaves: int = LearnerSettings.max_leaves,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.dict = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh and learn the rows in order, including a last, partial block."""
        for name in "model_", "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
        self.partial_fit(X, y)
        if self.model_.gathered:
            self.model_.learn()
            self._one_record = inputs.OneRecord(self.model_.columns)
        if not self.model_.learned[0]:
            raise UserError("y holds one class only; fit needs rows of the common class too")
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Take any number of rows, and learn each time `chunk_size` of them have gathered.

        Pass `classes` first if the labels are not 0 and 1, and some may be absent from this call.
        """
        y = inputs.checked_labels(y)
        if not hasattr(self, "model_"):
            self._start(X, y, classes)
        if self.alert_rate and self.preset == "paper":
            raise UserError("the paper preset predicts by vote: leave alert_rate out")
        self._apply_parameters()
        tables, labels, model = self._tables(X), self._class_numbers(y), self.model_
        if (rows := sum(map(len, tables))) != len(labels):
            raise UserError(f"X has {rows} rows and y has {len(labels)}; they must match")
        known = model.columns
        for table in tables:
            model.take(Table(table.columns, table.values, labels[: len(table)]))
            labels = labels[len(table) :]
        if model.columns is not known:
            self._one_record = inputs.OneRecord(model.columns)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return self._score(X)[0].take(self._numbers, axis=1)

    def predict(self, X: Any) -> Any:
        """The class that serves `objective`, which is not always the most probable one."""
        predictions = self._score(X)[1]
        return self._labels[predictions]

    def reasons(self, X: Any) -> list[list[str]]:
        """For each row that `predict` flags, up to three features that raised its score most."""
        self._require_fitted()
        model, tables = self.model_, self._tables(X)
        return [row for table in tables for row in reasons(model, table, model.score(table))]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load` and `sre model import` take. Only its owner can read it."""
        self._require_fitted()
        self._apply_parameters()
        write_file(path, pack(_SavedEstimator(self._interface, model=self.model_.state())))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file from `save`, `sre evaluate --save` or `sre model export`."""
        model, saved = read_model_file(path, _SavedEstimator)
        parameters = asdict(model.settings)
        seed = parameters.pop("seed")
        self = cls(
            random_state=seed, nominal=model.fields.nominal, drop=model.fields.drop, **parameters
        )
        self._attach(model, saved.interface or _Interface(list(model.fields.classes or (0, 1))))
        return self

    def _start(self, X: Any, y: Any, classes: Any) -> None:
        labels = inputs.in_model_order(y, classes)
        names = inputs.frame_names(X)
        interface = _Interface(labels, names or (), named=names is not None)
        if names is None and not inputs.are_records(X):
            interface.names = inputs.positional_names(inputs.checked_array(X).shape[1])
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        record_fields = Fields(
            classes=() if labels == [0, 1] else tuple(map(str, labels)),
            nominal=_names(self.nominal) + inputs.categorical_names(X, interface.names),
            drop=_names(self.drop),
        )
        settings = LearnerSettings(seed=seed, **self._settings())
        self._attach(Model(settings, record_fields), interface)

    def _attach(self, model: Model, interface: _Interface) -> None:
        if len(interface.labels) != model.classes:
            raise UserError("the saved labels do not match the model's classes")
        self.model_, self._interface, self._applied = model, interface, self._settings()
        self._one_record = inputs.OneRecord(model.columns)
        self._labels = np.array(interface.labels)
        self._numbers = np.argsort(self._labels)
        self.classes_ = self._labels[self._numbers]
        if interface.names:
            self.n_features_in_ = len(interface.names)
        if interface.named:
            self.feature_names_in_ = np.array(interface.names, object)

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def _apply_parameters(self) -> None:
        """Let `set_params` take effect on a model that is already learning."""
        if (settings := self._settings()) != self._applied:
            self.model_.change(replace(self.model_.settings, **settings), self.model_.fields)
            self._applied = settings

    def _require_fitted(self) -> None:
        if not hasattr(self, "model_"):
            raise NotFittedError("This SREClassifier is not fitted yet; call fit or partial_fit.")

    def _score(self, X: Any) -> tuple[Floats, Ints]:
        self._require_fitted()
        if (values := self._one_record.values(X)) is not None:
            return self.model_.ensemble.score(values)
        scored = Scored.join([self.model_.score(table) for table in self._tables(X)])
        return scored.probabilities, scored.predictions

    def _tables(self, X: Any) -> list[Table]:
        model, known = self.model_, self._interface.names
        if inputs.are_records(X):
            return inputs.tables_from_records(X, model.fields)
        names = inputs.frame_names(X)
        if names is None or (known and not self._interface.named):
            array = inputs.checked_array(X)
            names = known or inputs.positional_names(array.shape[1])
            if array.shape[1] != len(names):
                raise UserError(
                    f"X has {array.shape[1]} features, but SREClassifier is expecting "
                    f"{len(names)} features as input."
                )
            X = X if hasattr(X, "columns") else array
        if not len(X):
            raise UserError("X has no rows; give at least one")
        if names != known and model.columns:
            _require_overlap(names, model)
        return [inputs.table_from_columns(X, names, model.fields)]

    def _class_numbers(self, y: Any) -> Ints:
        places = np.searchsorted(self.classes_, y).clip(max=len(self.classes_) - 1)
        if (unknown := self.classes_[places] != y).any():
            raise UserError(
                f"y holds {y[unknown][0]!r}, which is not among {self.classes_.tolist()}; "
                "pass every class as `classes` in the first call of partial_fit"
            )
        numbers: Ints = self._numbers[places].astype(np.int64)
        return numbers


def _require_overlap(names: tuple[str, ...], model: Model) -> None:
    known = {column.name.partition(".")[0] for column in model.columns}
    if known.isdisjoint(name.partition(".")[0] for name in names):
        raise UserError(f"X has none of the model's features, such as {min(known)!r}; name them")


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
