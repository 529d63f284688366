"""Writes the sheets as one self-contained page, and as CSV files."""

import logging
import math
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from producers.export import csv_lines, publish
from producers.streams import STREAMS
from sre.errors import UserError
from sre.evaluation.comparison import average
from sre.metrics import TITLES
from worker.reproduce import sheets
from worker.reproduce.experiments import METHODS, VERSION, WITH_DEFAULT, Study
from worker.reproduce.sheets import Cell, Sheet

log = logging.getLogger("sre")

SECTIONS = {
    "ranks": (sheets.mean_ranks,),
    "chunk_sizes": (sheets.chunk_sizes,),
    "shares": (sheets.minority_shares, sheets.anova),
    "comparison": (sheets.comparison, sheets.times),
    "tests": (sheets.friedman, sheets.bonferroni_dunn, sheets.wilcoxon),
}
FIGURES = {"sea_s": 4, "rbf_gr": 5, "domain1": 6}  # Their numbers in the paper.


def write_report(study: Study) -> Path:
    parts = {"scope": escape(_scope(study)), "verdict": _verdict(study), "figures": _figures(study)}
    for section, makers in SECTIONS.items():
        made = [make(study) for make in makers]
        parts[section] = "\n".join(map(_table, made))
        for sheet in made:
            publish(study.folder / f"{sheet.name}.csv", [csv_lines(_csv_rows(sheet))])
    template = Template((files(__package__) / "report.html").read_text("utf-8"))
    page = template.substitute(parts).encode(errors="replace")
    publish(path := study.folder / "report.html", [page])
    return path


def _scope(study: Study) -> str:
    runs = "one run" if study.runs == 1 else f"the mean of {study.runs} runs ± their SD"
    length = f"cut to {study.rows:,} rows, unlike the paper's" if study.rows else "at full length"
    elec = "Elec was left out, as no --elec-file was given."
    if study.elec_file:
        elec = f"Elec was read from {study.elec_file.name}."
    made_by = f"Made by sre-stream {VERSION}."
    return f"Ours are from {runs}, and the paper's from 50. Streams are {length}. {elec} {made_by}"


def _verdict(study: Study) -> str:
    ranks = {row.labels[0]: row.cells for row in sheets.mean_ranks(study).rows}
    items = []
    for metric in sheets.TESTED:
        *rivals, sre = (cell.ours for cell in ranks[TITLES[metric]])
        rank, rival = min(zip(rivals, sheets.RIVALS, strict=True))
        place = "the best" if sre < rank else "tied for the best" if sre == rank else "not the best"
        scores = study.scores(METHODS, metric).mean(axis=2)
        lost = [
            f"{stream} ({list(METHODS)[row.argmax()]})"
            for stream, row in zip(study.streams, scores, strict=True)
            if row.max() > row[-1]
        ]
        items.append(
            f"<li><b>{TITLES[metric]}:</b> SRE's mean rank, {sre:.2f}, is {place}; {rival} has "
            f"{rank:.2f}. It is beaten on {', '.join(lost) or 'no stream'}.</li>"
        )
    return "\n".join(items)


def _figures(study: Study) -> str:
    try:
        from sre.evaluation.plots import plot
    except UserError as error:
        log.warning("%s, then run this again", error)
        return f"<p>Left out, as {escape(str(error))}.</p>"
    images = []
    for stream, number in FIGURES.items():
        results = [
            average(study.results(stream, WITH_DEFAULT[name])) | {"learner": name}
            for name in ("SRE", *sheets.RIVALS, list(WITH_DEFAULT)[-1])
        ]
        title = f"{stream}: {STREAMS[stream].description} (the paper's Figure {number})"
        image = b64encode(plot(results, title, STREAMS[stream].drifts(study.rows), "svg")).decode()
        images.append(f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{image}">')
    return "\n".join(images)


def _table(sheet: Sheet) -> str:
    keys = "".join(f'<th class="key">{escape(key)}</th>' for key in sheet.keys)
    columns = "".join(f'<th colspan="2">{escape(column)}</th>' for column in sheet.columns)
    lines, group = [], None
    for (first, *rest), cells in sheet.rows:
        starts = first != group
        labels = "".join(f"<th>{escape(label)}</th>" for label in (first * starts, *rest))
        figures = "".join(_cell(cell, sheet.decimals) for cell in cells)
        lines.append(('<tr class="starts">' if starts else "<tr>") + f"{labels}{figures}</tr>")
        group = first
    return (
        f'<h3>{escape(sheet.title)}</h3><p class="note">{escape(sheet.note)} ({sheet.name}.csv)</p>'
        f'<div class="wide"><table><thead><tr>{keys}{columns}</tr></thead>'
        f"<tbody>{''.join(lines)}</tbody></table></div>"
    )


def _cell(cell: Cell, decimals: int) -> str:
    ours, published, sd = (_figure(number, decimals) for number in cell[:3])
    ours = f"<b>{ours}</b>" if cell.marked else ours or "undefined"
    return f'<td>{ours}{sd and f"<small> ±{sd}</small>"}</td><td class="paper">{published}</td>'


def _figure(number: float, decimals: int) -> str:
    if 0 < number < 10**-decimals / 2:
        return f"&lt;{10**-decimals}"
    return "" if math.isnan(number) else f"{number:.{decimals}f}"


def _csv_rows(sheet: Sheet) -> Iterator[list[object]]:
    """A line for each cell, which suits a pivot table or a data frame."""
    yield [*(key.lower() for key in sheet.keys), "column", "ours", "published", "sd"]
    for labels, cells in sheet.rows:
        for column, cell in zip(sheet.columns, cells, strict=True):
            yield [*labels, column, *(None if math.isnan(x) else f"{x:.6g}" for x in cell[:3])]
