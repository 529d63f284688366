import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from producers.files import Dialect
from producers.sources import open_source
from sre.fields import Fields
from sre.records import read_records
from tests.processes import sre

DATA = Path(os.environ.get("PUBLIC_DATA", "data")).absolute()
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="PUBLIC_DATA names no folder")


def rows_of(tables):
    """Each row's label and present values, whichever table it came in."""
    return [
        (label, {c: v for c, v in zip(table.columns, row, strict=True) if not np.isnan(v)})
        for table in tables
        for label, row in zip(table.labels.tolist(), table.values.tolist(), strict=True)
    ]


def read(records, **fields):
    return rows_of(read_records(records, Fields(**fields)).tables)


def opened(path, label=None, header=None, decimal_mark=None, rows=None, **fields):
    dialect = Dialect(header, decimal_mark)
    return open_source(str(path), rows, fields=Fields(**fields), label=label, dialect=dialect)


def file_rows(path, **options):
    source = opened(path, **options)
    return rows_of(source.tables(source.fields))


def file_events(path, **options):
    source = opened(path, **options)
    return [event for batch in source.events(source.fields) for event in batch]


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def evaluated(*arguments):
    return json.loads(sre("evaluate", *arguments, "--json").stdout)


@contextmanager
def serving(answer):
    """A loopback HTTP server. `answer(request, body)` gives a status and bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, content = answer(
                self, self.rfile.read(int(self.headers["Content-Length"] or 0))
            )
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
