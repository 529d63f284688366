import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from producers.sources import open_source
from sre.fields import Fields
from sre.model import Model
from sre.scored import Scored
from sre.table import UNLABELLED, Table, join
from sre.windower import Windower, examples_of


def stream(rows, name="sea_s"):
    (table,) = join(list(open_source(name, rows).tables(Fields())))
    return table


def feed(table, cuts, **options):
    windower = Windower(Model.from_options(options))
    edges = sorted({0, *cuts, len(table)})
    results = [windower.feed(table[a:b]) for a, b in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    reports = [chunk.report(()) for _, chunks in results for chunk in chunks]
    return windower.model, Scored.join([scored for scored, _ in results]), reports


@pytest.mark.parametrize(("name", "preset"), [("sea_s", "paper"), ("hyper", "default")])
def test_one_seven_or_ten_thousand_rows_at_a_time_score_the_same(name, preset):
    table = stream(12_000, name)
    runs = [feed(table, range(0, len(table), size), preset=preset) for size in (1, 7, 10_000)]
    assert len(set(runs[0][1].scores)) > 1000
    for _, scored, reports in runs[1:]:
        assert scored.scores.tolist() == runs[0][1].scores.tolist()
        assert reports == runs[0][2]


@given(st.sets(st.integers(0, 400)), st.sets(st.integers(0, 399)), st.integers(1, 90))
def test_neither_batching_nor_unlabelled_rows_change_the_model(cuts, unlabelled, chunk_size):
    table = stream(400)
    labels = table.labels.copy()
    labels[list(unlabelled)] = UNLABELLED
    table = Table(table.columns, table.values, labels)
    _, scored, reports = feed(table, cuts, chunk_size=chunk_size)
    _, alone, expected = feed(table[table.labelled()], [], chunk_size=chunk_size)
    assert scored.scores[table.labelled()].tolist() == alone.scores.tolist()
    assert reports == expected


@pytest.mark.parametrize(
    ("preset", "learned", "rows_by_version"),
    [
        ("paper", 2100, [700, 1000, 1000, 300]),
        ("default", 2700, [100, 100, 200, 300, 1000, 1000, 300]),
    ],
)
def test_only_the_paper_preset_waits_for_a_chunk_and_discards_the_holdout(
    preset, learned, rows_by_version
):
    model, scored, _ = feed(stream(3000), [], preset=preset)
    assert model.learned.sum() == learned
    assert np.bincount(scored.versions).tolist() == rows_by_version


def test_the_holdout_is_scored_afresh_when_the_published_scores_are_stale():
    table = stream(3000)
    _, _, expected = feed(table, [], preset="paper")
    windower = Windower(Model.from_options({"preset": "paper"}))
    stale = windower.model.score(table)
    reports = [chunk.report(()) for chunk in windower.observe(*examples_of(table, stale))]
    assert [r["holdout"] for r in reports] == [r["holdout"] for r in expected]
    assert {r["prequential"]["accuracy"] for r in reports} == {None}


def test_holdout_metrics_cover_the_last_three_tenths_of_a_chunk():
    table = stream(2000)
    _, scored, reports = feed(table, [])
    right = scored.predictions == table.labels
    assert reports[1]["holdout"]["accuracy"] == np.mean(right[1700:])
    assert reports[1]["prequential"]["accuracy"] == np.mean(right[1000:])
    assert reports[1]["positives"] == table.labels[1000:].sum()


def test_a_stale_model_is_regretted_for_missed_positives_though_it_errs_less():
    table = stream(20_000)
    windower = Windower(Model.from_options({"preset": "paper"}))
    silent = windower.model.score(table)
    windower.observe(*examples_of(table, silent))
    assert windower.regret[0] == 0
    assert windower.regret[1] > 200
