"""TLS and SASL settings, and keeping their secrets out of what we print."""

from collections.abc import Mapping
from pathlib import Path

from sre.errors import UserError

SECRETS = (
    "sasl.password",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.client.credentials.client.secret",
    "sasl.oauthbearer.assertion.private.key.passphrase",
    "sasl.oauthbearer.assertion.private.key.pem",
    "sasl.oauthbearer.config",
    "ssl.key.password",
    "ssl.key.pem",
    "ssl.keystore.password",
)
# Hiding anything shorter would garble ordinary words, and the gaps would give it away.
_SHORTEST_HIDDEN = 6


def secured(settings: Mapping[str, str]) -> dict[str, str]:
    """The settings with each `SECRET.file` read, and with the protocol that they imply."""
    resolved = dict(settings)
    for name in SECRETS:
        if (path := resolved.pop(f"{name}.file", None)) is not None:
            if name in resolved:
                raise UserError(f"both {name} and {name}.file are set; keep one")
            resolved[name] = _read_secret(name, path)
    # Left to itself, librdkafka would ignore the credentials and talk in the clear.
    families = {name.partition(".")[0] for name in resolved}
    if families & {"sasl", "ssl"}:
        resolved.setdefault("security.protocol", "sasl_ssl" if "sasl" in families else "ssl")
    uses_sasl = resolved.get("security.protocol", "").lower().startswith("sasl")
    if uses_sasl and not resolved.keys() & {"sasl.mechanism", "sasl.mechanisms"}:
        raise UserError(
            "SASL needs a mechanism; set sasl.mechanism to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 "
            "or OAUTHBEARER"
        )
    return resolved


def without_secrets(text: str, settings: Mapping[str, str]) -> str:
    """librdkafka quotes parts of some settings, and what a broker or token endpoint answers."""
    for name in SECRETS:
        for part in settings.get(name, "").split():
            if len(part) >= _SHORTEST_HIDDEN:
                text = text.replace(part, "[hidden]")
    return text


def _read_secret(name: str, path: str) -> str:
    # The path is not quoted, since the secret itself may have been put in its place.
    try:
        return Path(path).read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise UserError(f"cannot read {name}.file ({cause}); check that path") from None
