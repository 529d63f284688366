"""Each metric over time, as in the paper's Figures 4 to 6. Importing this needs the plot extra."""

import io
import math
import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from sre.errors import UserError
from sre.evaluation.summary import known_mean
from sre.evaluation.trials import Result
from sre.metrics import PAPER_METRICS, TITLES

try:
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, MaxNLocator
except ImportError as error:
    raise UserError("plots need an extra: pip install 'sre-stream[plot]'") from error

POINTS = 50  # A chunk holds too few positives to be drawn alone, so neighbours are averaged.
# Okabe and Ito's palette, which the colour-blind can tell apart. The first learner is black.
_COLOURS = ("#000000", "#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00", "#888888")
_LOOKS = [(colour, dashes) for dashes in ("-", "--", ":") for colour in _COLOURS]
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "svg.fonttype": "none",
    "text.parse_math": False,  # Names are the user's, and may hold dollar signs.
    "text.usetex": False,
}


def plot(results: Sequence[Result], title: str, drifts: Sequence[int], format: str) -> bytes:
    """An image in one of matplotlib's formats, such as png, svg or pdf."""
    with rc_context(_STYLE):
        figure = Figure(figsize=(11, 6.2), layout="constrained")
        panels = figure.subplots(2, 3, sharex=True)
        for axes, metric in zip(panels.flat, PAPER_METRICS, strict=True):
            _draw(axes, metric, results, drifts)
        for axes in panels[-1]:
            axes.set_xlabel("Rows")
        names = [textwrap.fill(result["learner"], 60) for result in results] + ["drift"]
        lines = axes.lines[: len(names)]
        widths = [len(name) + 8 for name in names]  # In letters, with the sample of the line.
        columns = len(names) if sum(widths) < 140 else max(2, 140 // max(widths))
        where: Any = "outside lower center"
        figure.legend(lines, names[: len(lines)], loc=where, ncols=columns, frameon=False)
        figure.suptitle(title, fontweight="bold")
        image = io.BytesIO()
        figure.savefig(image, format=format, dpi=100)
    return image.getvalue()


def _draw(axes: Axes, metric: str, results: Sequence[Result], drifts: Sequence[int]) -> None:
    for result, (colour, dashes) in zip(results, cycle(_LOOKS)):
        curve = result["curves"].get("recent", result["curves"]["chunk"])[metric]
        step = max(1, math.ceil(len(curve) / POINTS))
        starts = range(0, len(curve), step)
        rows = [min(start + step, len(curve)) * result["chunk_size"] for start in starts]
        means = (known_mean(curve[start : start + step]) for start in starts)
        values = [math.nan if mean is None else mean for mean in means]
        width, layer = (1.7, 3) if result is results[0] else (1.1, 2)
        marker = "." if len(rows) < 20 else ""
        axes.plot(rows, values, color=colour, ls=dashes, lw=width, zorder=layer, marker=marker)
    for drift in drifts:
        axes.axvline(drift, color="#999999", ls=":", lw=1, zorder=1)
    axes.set_title(TITLES[metric], loc="left")
    axes.set_xlim(left=0)
    axes.grid(axis="y", color="#eeeeee")
    axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(5))
    axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
