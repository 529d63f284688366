"""A stand-in for the Schema Registry's HTTP interface, on loopback."""

import base64
import io
import json
import struct
from contextlib import contextmanager

import fastavro

from tests.inputs.helpers import serving


class FakeRegistry:
    def __init__(self):
        self.schemas, self.requests, self.status = [], 0, 200

    def add(self, schema, **more):
        """Register a schema, and return what encodes records with it."""
        self.schemas.append({"schema": json.dumps(schema), **more})
        header = struct.pack(">BI", 0, len(self.schemas))

        def encode(record, schema=schema):
            fastavro.schemaless_writer(data := io.BytesIO(), schema, record)
            return header + data.getvalue()

        return encode

    def answer(self, request, body):
        self.requests += 1
        last = request.path.partition("?")[0].rpartition("/")[2]
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s3cr/t').decode()}":
            status, content = 401, {"error_code": 401, "message": "Unauthorized"}
        elif self.status != 200:
            status, content = self.status, {"error_code": self.status, "message": "no"}
        elif body:
            self.schemas.append(json.loads(body))
            status, content = 200, {"id": len(self.schemas)}
        elif int(last) > len(self.schemas):
            status, content = 404, {"error_code": 40403, "message": "Schema not found"}
        else:
            known = {"subject": "s", "id": int(last), "version": int(last)}
            status, content = 200, self.schemas[int(last) - 1] | known
        return status, json.dumps(content).encode()


@contextmanager
def fake_registry():
    fake = FakeRegistry()
    with serving(fake.answer) as address:
        fake.address, fake.url = address, f"http://me:s3cr%2Ft@{address}"
        fake.options = "--format", "avro", "--schema-registry-url", fake.url
        yield fake


def record_of(name="Event", **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}
