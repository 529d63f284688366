"""SRE as a scikit-learn estimator."""

import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from numbers import Integral
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from sre.arrays import Floats, Ints
from sre.errors import UserError
from sre.explanations import reasons
from sre.inputs import Interface, checked_labels
from sre.model import Model
from sre.model_file import Snapshot, read_model_file
from sre.one_record import OneRecord
from sre.scored import Scored
from sre.settings import LearnerSettings
from sre.snapshot import pack, write_file
from sre.table import Table

_SETTINGS = [setting.name for setting in fields(LearnerSettings) if setting.name != "seed"]
_settings_of = attrgetter(*_SETTINGS)


class _SavedEstimator(Snapshot):
    interface: Interface | None = None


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
            self._follow_columns()
        if not self.model_.learned[0]:
            raise UserError("y holds one class only; fit needs rows of the common class too")
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Take any number of rows, and learn each time `chunk_size` of them have gathered.

        Pass `classes` first if the labels are not 0 and 1, and some may be absent from this call.
        """
        y = checked_labels(y)
        if not hasattr(self, "model_"):
            self._start(X, y, classes)
        if self.alert_rate and self.preset == "paper":
            raise UserError("the paper preset predicts by vote: leave alert_rate out")
        self._apply_parameters()
        if (values := self._one_record.all_values(X)) is not None:
            labels = self._interface.class_numbers(y, rows=1)
            self.model_.take(Table(self.model_.columns, values, labels))
        else:
            for examples in self._interface.labelled(self._tables(X), y):
                self.model_.take(examples)
        self._follow_columns()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        probabilities = self._score(X)[0]
        return probabilities if self._order is None else probabilities.take(self._order, axis=1)

    def predict(self, X: Any) -> Any:
        """The class that serves `objective`, which is not always the most probable one."""
        predictions = self._score(X)[1]
        return self._labels[predictions]

    def reasons(self, X: Any) -> list[list[str]]:
        """For each row that `predict` flags, up to three features that raised its score most."""
        tables, model = self._tables(X), self.model_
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
        self._attach(model, saved.interface or Interface(list(model.fields.classes or (0, 1))))
        return self

    def _start(self, X: Any, y: Any, classes: Any) -> None:
        interface, seed = Interface.of(X, y, classes), self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        record_fields = interface.fields(X, _names(self.nominal), _names(self.drop))
        settings = LearnerSettings(seed=seed, **self._settings())
        self._attach(Model(settings, record_fields), interface)

    def _attach(self, model: Model, interface: Interface) -> None:
        if len(interface.labels) != model.classes:
            raise UserError("the saved labels do not match the model's classes")
        self.model_, self._interface, self._applied = model, interface, _settings_of(self)
        self._one_record = OneRecord(model.columns, model.fields)
        self._labels = np.array(interface.labels)
        self.classes_ = np.sort(self._labels)
        self._order = None if all(self.classes_ == self._labels) else self._labels.argsort()
        if interface.names:
            self.n_features_in_ = len(interface.names)
        if interface.named:
            self.feature_names_in_ = np.array(interface.names, object)

    def _follow_columns(self) -> None:
        if self._one_record.columns is not self.model_.columns:
            self._one_record = OneRecord(self.model_.columns, self.model_.fields)

    def _settings(self) -> dict[str, Any]:
        return dict(zip(_SETTINGS, _settings_of(self), strict=True))

    def _apply_parameters(self) -> None:
        """Let `set_params` take effect on a model that is already learning."""
        if _settings_of(self) != self._applied:
            model = self.model_
            model.change(replace(model.settings, **self._settings()), model.fields)
            self._applied = _settings_of(self)

    def _require_fitted(self) -> None:
        if not hasattr(self, "model_"):
            raise NotFittedError("This SREClassifier is not fitted yet; call fit or partial_fit.")

    def _score(self, X: Any) -> tuple[Floats, Ints]:
        if hasattr(self, "model_") and (values := self._one_record.values(X)) is not None:
            return self.model_.ensemble.score(values)
        tables = self._tables(X)
        scored = Scored.join(list(map(self.model_.score, tables)))
        return scored.probabilities, scored.predictions

    def _tables(self, X: Any) -> list[Table]:
        self._require_fitted()
        return self._interface.tables(X, self.model_.fields, self.model_.columns)


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
