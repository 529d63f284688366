"""Which fields of a record are its id, label and features, and what its label means."""

import math
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from sre.errors import UserError

MAX_CLASSES = 64
_TRUTHS = {"true": "1", "false": "0"}


def folded(value: object) -> str:
    """A value as text, without the differences of case, padding and Unicode form."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return normalize("NFKC", text).strip().casefold()


def unquoted(text: str) -> str:
    """Single quotes make a category of text that would be a number or missing, such as `'7'`."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


def number_in(text: str) -> float | None:
    try:
        # Python would read the code 1_2 as twelve.
        return None if "_" in text else float(text)
    except ValueError:
        return None


def spelling(value: object) -> str:
    """One spelling for values that mean the same, and "" for no value.

    >>> {spelling(label) for label in (1, "1", 1.0, "1.", True, " TRUE")}
    {'1'}
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else unquoted(folded(value))
    number = number_in(text)
    if number is None:
        return _TRUTHS.get(text, text)
    if math.isnan(number):
        return ""
    if abs(number) >= 2**53:  # a float would merge neighbouring codes
        return text
    return str(int(number) if number.is_integer() else number)


def _covers(fields: tuple[str, ...], name: str) -> bool:
    return name in fields or ("." in name and any(name.startswith(f"{f}.") for f in fields))


@dataclass(frozen=True)
class Fields:
    """Naming a nested map, such as `user`, names all that it holds, such as `user.age`."""

    id_field: str = "id"
    label_field: str = "label"
    positive: str | None = None
    classes: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.id_field == self.label_field:
            raise UserError("--id-field and --label-field name the same field; change one")
        if self.positive is not None and self.classes:
            raise UserError("--positive and --classes exclude each other; give one")
        if self.positive is not None and not spelling(self.positive):
            raise UserError("--positive is empty; give the label of the rare class")
        distinct = self._class_numbers.keys() - {""}
        if self.classes and not 2 <= len(distinct) == len(self.classes) <= MAX_CLASSES:
            raise UserError(f"--classes takes 2 to {MAX_CLASSES} different labels")

    @cached_property
    def _class_numbers(self) -> dict[str, int]:
        return {spelling(name): number for number, name in enumerate(self.class_names)}

    @property
    def class_names(self) -> tuple[str, ...]:
        """The common class comes first."""
        return self.classes or ("0", "1")

    def class_of(self, label: object) -> int | None:
        """The number of a label's class, or None if the label is null or empty."""
        if isinstance(label, dict | list | tuple):
            raise UserError(f"{self.label_field!r} holds a map or a list; check --label-field")
        text = spelling(label)
        if not text:
            return None
        if self.positive is not None:
            return int(text == spelling(self.positive))
        if text in self._class_numbers:
            return self._class_numbers[text]
        if self.classes:
            raise UserError(f"{self.label_field!r} is not one of --classes")
        raise UserError(
            f"{self.label_field!r} is not 0, 1, true or false; name the rare class with --positive"
        )

    def is_dropped(self, name: str) -> bool:
        return _covers(self.drop, name)

    def is_feature(self, name: str) -> bool:
        if _covers((self.id_field, self.label_field, *self.drop), name):
            return False
        return not self.features or _covers(self.features, name)

    def is_nominal(self, name: str) -> bool:
        return _covers(self.nominal, name)
