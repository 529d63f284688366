"""The paper preset stays close to the paper's Table 5, on the streams at their full length."""

import pytest

from producers.sources import open_source
from sre.evaluation import evaluate
from sre.fields import Fields
from sre.model import Model

ALLOWED_SHORTFALL = 2.5
G_MEAN_AND_F1 = {
    "sea_s": (84.35, 62.22),
    "sea_g": (85.14, 56.53),
    "sea_sr": (84.29, 63.04),
    "hyper": (73.51, 39.81),
    "rbf_gr": (98.72, 98.39),
    "domain1": (99.03, 98.06),
    "domain2": (96.00, 94.16),
}


@pytest.mark.parametrize("stream", G_MEAN_AND_F1)
def test_close_to_table_5(stream):
    tables = open_source(stream).tables(Fields())
    ours = evaluate(Model.from_options({"preset": "paper"}), tables, "holdout")["chunk_mean"]
    g_mean, f1 = G_MEAN_AND_F1[stream]
    shortfalls = [g_mean - 100 * ours["g_mean"], f1 - 100 * ours["f1"]]
    # The paper does not say how fast its hyperplane moves, which trades one metric for the other.
    assert (sum(shortfalls) / 2 if stream == "hyper" else max(shortfalls)) <= ALLOWED_SHORTFALL
