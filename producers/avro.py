"""Avro in Confluent's wire format: a zero byte, a schema's id in the registry, and the data."""

import io
import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from producers.formats import Unavailable
from sre.errors import UserError

_HEADER = struct.Struct(">BI")
_SCHEMA_NOT_FOUND = 40403  # any other 404 means that the URL is not a registry's
_TIMEOUT_SECONDS = 5
# A map takes any column name, and columns that first appear late in a file; a record would not.
_EVENT_SCHEMA: Any = {"type": "map", "values": ["null", "boolean", "long", "double", "string"]}


class Registry:
    """Credentials come in the URL, and appear in no message."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
            if "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:
            raise UserError(
                "--schema-registry-url should look like https://USER:PASSWORD@HOST:PORT, "
                "with any / ? # in the password written as %2F %3F %23"
            ) from None
        self._address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        # The worker retries by itself, and must not stall its consumer meanwhile.
        settings = {"url": self._address, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            settings["basic.auth.user.info"] = login
        self._client = SchemaRegistryClient(settings)
        self._schema = lru_cache(1000)(self._fetch)

    def decode(self, value: bytes) -> Any:
        """Each record is read with the schema that wrote it, so schemas may change freely."""
        if len(value) < _HEADER.size or value[0] != 0:
            raise UserError("not Avro from a Schema Registry serializer")
        schema = self._schema(_HEADER.unpack_from(value)[1])
        if isinstance(schema, UserError):
            raise UserError(str(schema))
        data = io.BytesIO(value[_HEADER.size :])
        try:
            record = fastavro.schemaless_reader(data, schema, None)
        except Exception:  # its errors have many types, and can quote the payload
            raise UserError("the data does not match its Avro schema") from None
        if data.read(1):
            raise UserError("the data is longer than its Avro schema allows")
        return record

    def encoder(self, topic: str) -> Callable[[Any], bytes]:
        """Register the schema of `sre produce` for a topic, and return what writes with it."""
        try:
            with self._asking():
                schema_id = self._client.register_schema(
                    f"{topic}-value", Schema(json.dumps(_EVENT_SCHEMA), "AVRO")
                )
        except Unavailable as error:
            raise UserError(str(error)) from None
        header, schema = _HEADER.pack(0, schema_id), fastavro.parse_schema(_EVENT_SCHEMA)

        def encode(event: Any) -> bytes:
            data = io.BytesIO()
            fastavro.schemaless_writer(data, schema, msgspec.to_builtins(event))
            return header + data.getvalue()

        return encode

    def _fetch(self, schema_id: int) -> Any:
        """A parsed schema, or the UserError that says why there is none, to be remembered too."""
        try:
            with self._asking():
                found = self._client.get_schema(schema_id)
                if found.schema_type not in (None, "AVRO"):
                    raise UserError(f"schema {schema_id} is {found.schema_type}, not Avro")
                texts = dict.fromkeys(self._with_references(found))
        except UserError as error:
            return error
        try:
            named: dict[str, Any] = {}
            parsed = [fastavro.parse_schema(json.loads(text), named) for text in texts]
        except Exception:
            return UserError(f"schema {schema_id} is not valid Avro")
        return parsed[-1]

    def _with_references(self, schema: Any) -> Iterator[str]:
        """The text of each schema that this one refers to, and then its own."""
        for reference in schema.references or ():
            registered = self._client.get_version(reference.subject, reference.version, True)
            yield from self._with_references(registered.schema)
        yield schema.schema_str

    @contextmanager
    def _asking(self) -> Iterator[None]:
        registry = f"the Schema Registry at {self._address}"
        try:
            yield
        except UserError:
            raise
        except SchemaRegistryError as error:
            status = error.http_status_code
            if error.error_code == _SCHEMA_NOT_FOUND:
                raise UserError("its schema is not in the Schema Registry") from None
            if status == 409:
                raise UserError("the topic has another Avro schema; use a new --topic") from None
            fix = "the user and password in " if status in (401, 403) else ""
            raise Unavailable(
                f"{registry} answered {status}; check {fix}--schema-registry-url"
            ) from None
        except Exception as error:  # which HTTP library the client uses depends on its version
            raise Unavailable(
                f"{registry} did not answer ({type(error).__name__}); check --schema-registry-url"
            ) from None
