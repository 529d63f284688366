"""The paper's real stream: electricity prices in New South Wales, with rises made rare.

Elec2 is by M. Harries (1999), "Splice-2 Comparative Evaluation: Electricity Pricing", and was
normalised by A. Bifet. It is OpenML's data set 151.
"""

import hashlib
import logging
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from platformdirs import user_cache_path

from producers.files import Batch, read_file
from sre.errors import UserError
from sre.fields import spelling
from sre.snapshot import write_file

log = logging.getLogger("sre")

URL = "https://www.openml.org/data/download/2419/electricity-normalized.arff"
MD5 = "8ca97867d960ae029ae3a9ac2c923d34"  # as OpenML lists it

_TIMEOUT_SECONDS = 30


def fetched() -> Path:
    """The file in the user's cache, downloaded if it is not there yet."""
    path = user_cache_path("sre-stream") / "electricity-normalized.arff"
    if not path.exists():
        log.info("fetching %s into %s", URL, path.parent)
        try:
            with urlopen(URL, timeout=_TIMEOUT_SECONDS) as response:
                content = response.read()
            if hashlib.md5(content, usedforsecurity=False).hexdigest() != MD5:
                raise OSError("what came is not the expected file")
            path.parent.mkdir(parents=True, exist_ok=True)
        except (OSError, HTTPException) as error:
            raise UserError(
                f"cannot fetch {URL} ({error}); download it yourself and pass --elec-file"
            ) from error
        write_file(path, content)
    return path


def read_elec(path: Path | None, seed: int, minority_share: float) -> Iterator[Batch]:
    """Every DOWN row and a random sample of the UP rows, in order, with UP as `label` 1."""
    batches = list(read_file(str(path or fetched())))
    names = list(batches[0].columns)
    labels = np.array([spelling(cell) for batch in batches for cell in batch.cells(names[-1])])
    if set(labels) not in ({"up", "down"}, {"1", "0"}):
        raise UserError(f"{path} is not Elec2: its last column should hold UP and DOWN")
    rises = np.isin(labels, ("up", "1"))
    kept = ~rises
    wanted = min(rises.sum(), round(kept.sum() * minority_share / (1 - minority_share)))
    kept[np.random.default_rng(seed).choice(np.flatnonzero(rises), wanted, replace=False)] = True
    start = 0
    for batch in batches:
        rows = slice(start, start + len(batch))
        columns = {name: batch.cells(name) for name in names[:-1]}
        labelled = Batch(columns | {"label": rises[rows].astype(int).tolist()}, len(batch))
        if places := np.flatnonzero(kept[rows]).tolist():
            yield labelled.pick(places)
        start = rows.stop
