"""What happens when the options that a worker is given differ from its stored model's."""

import logging

from sre.errors import UserError
from sre.model import Model
from sre.options import Options, apply_options
from sre.settings import FIXED_SETTINGS

log = logging.getLogger("sre")


def reconfigure(model: Model, options: Options, labels_seen: bool, quiet: bool = False) -> Model:
    """The model under the given options. `labels_seen` says that it learned from this topic."""
    current = model.options
    changed = {name: value for name, value in options.items() if value != current[name]}
    if not changed:
        return model
    if not model.learned.any() and not model.gathered:
        blank = Model.from_options(current | changed)
        blank.version = model.version
        return blank

    for name in changed.keys() & FIXED_SETTINGS:
        del changed[name]
        if not quiet:
            log.warning(
                "%s cannot change on a trained model: it stays %s", _flag(name), current[name]
            )
    if "classes" in changed or ("positive" in changed and labels_seen):
        flag = "--classes" if "classes" in changed else "--positive"
        raise UserError(
            f"{flag} cannot change, since the model has learned the old labels; "
            "leave it as it was, or start a new model under another --name"
        )
    model.change(*apply_options(changed, model.settings, model.fields))
    if not quiet:
        for name, value in changed.items():
            log.info("%s changes from %s to %s", _flag(name), current[name], value)
    return model


def options_for_import(imported: Model, current: Model) -> Options:
    """How an application reads its topic stays the same, whichever model it runs."""
    fields = current.fields
    return {
        "id_field": fields.id_field,
        "label_field": fields.label_field,
        "positive": fields.positive,
        "classes": fields.classes,
        "features": fields.features or imported.fields.features,
        "drop": tuple(dict.fromkeys(imported.fields.drop + fields.drop)),
        "nominal": tuple(dict.fromkeys(imported.fields.nominal + fields.nominal)),
    }


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
