"""Whatever is in a model file, opening it gives a working model or a clean refusal."""

import contextlib
import json
import os
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sre.errors import SnapshotError, UserError
from sre.fields import Fields
from sre.model import Model
from sre.model_file import Snapshot, read_model_file
from sre.records import read_records
from sre.settings import PRESETS
from sre.snapshot import FORMAT_VERSION, pack, unpack, write_file
from sre.table import Table
from tests.core.strategies import values
from worker.core.trainer import Checkpoint, Ledger, Trainer

KEPT = Path(__file__).with_name("snapshots")


def records(count):
    return [
        {"amount": row * 37 % 100, "shop": f"s{row % 7}", "label": row * 37 % 100 > 85}
        for row in range(count)
    ]


(TABLE,) = read_records(records(450), Fields()).tables


def checkpoint_of(preset):
    """To keep a snapshot of a new format version, write this to the `snapshots` folder."""
    options = {"preset": preset, "chunk_size": 100, "ensemble_size": 3}
    trainer = Trainer(Model.from_options(options), Ledger("events"))
    trainer.close(trainer.windower.feed(TABLE)[1])
    return pack(trainer.checkpoint())


@pytest.fixture(scope="module", params=PRESETS)
def stored(request):
    return checkpoint_of(request.param)


def use(data):
    with contextlib.suppress(SnapshotError):
        model = Model.from_state(unpack(data, Snapshot).model)
        table = Table(TABLE.columns, TABLE.values[:60], TABLE.labels[:60])
        model.score(table)
        model.gather(table)
        model.learn()
        assert np.isfinite(model.score(table).probabilities).all()


def test_a_checkpoint_comes_back_whole(stored):
    assert pack(Trainer.from_checkpoint(unpack(stored, Checkpoint)).checkpoint()) == stored


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("preset", PRESETS)
def test_every_format_version_still_opens(version, preset):
    _, checkpoint = read_model_file(KEPT / f"format-{version}-{preset}.sre", Checkpoint)
    trainer = Trainer.from_checkpoint(checkpoint)
    expected = json.loads((KEPT / f"format-{version}-{preset}.json").read_text())
    assert trainer.model.score(TABLE[:20]).scores.tolist() == pytest.approx(expected, abs=1e-5)
    assert [chunk.number for chunk in trainer.windower.feed(TABLE[:50])[1]] == [5]


@given(st.data())
def test_any_changed_or_missing_byte_is_refused(stored, data):
    place = data.draw(st.integers(0, len(stored) - 1))
    changed = bytes([stored[place] ^ data.draw(st.integers(1, 255))])
    for damaged in stored[:place], stored[:place] + changed + stored[place + 1 :]:
        with pytest.raises(SnapshotError):
            unpack(damaged, Snapshot)


@given(st.binary() | values.map(pack) | st.binary().map(lambda body: pack(msgspec.Raw(body))))
def test_arbitrary_bytes_and_maps_are_refused(data):
    with pytest.raises(SnapshotError):
        unpack(data, Snapshot)


@settings(max_examples=400)
@given(st.data())
def test_damage_under_a_right_checksum_is_refused_or_harmless(stored, data):
    content = unpack(stored, dict)
    parent, key = content, "model"
    while isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 9)):
        parent = parent[key]
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
    if isinstance(parent[key], bytes) and parent[key]:
        start = data.draw(st.integers(0, len(parent[key]) - 1))
        noise = data.draw(st.binary(min_size=1, max_size=8))[: len(parent[key]) - start]
        parent[key] = parent[key][:start] + noise + parent[key][start + len(noise) :]
    else:
        parent[key] = data.draw(values)
    with np.errstate(all="ignore"):
        use(pack(content))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_file(path := tmp_path / "model.sre", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UserError, match="No space left"):
        write_file(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
