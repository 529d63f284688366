"""The demo's live view: G-mean over time, and a row for each concept."""

from typing import Any

import numpy as np
from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

from producers.streams import Stream
from sre.settings import LearnerSettings

CHART_HEIGHT = 8
AXIS_WIDTH = 6
BARS = " ▁▂▃▄▅▆▇█"
ASCII_BARS = "   ...###"
SETTLED_CHUNKS = 10


class Board:
    """What the watcher has seen so far. Rich draws it."""

    def __init__(self, stream: Stream, rows: int) -> None:
        self.stream, self.rows = stream, rows
        self.chunk_size = LearnerSettings().chunk_size
        self.sent = self.scored = 0
        self.answers = np.zeros(rows, np.int8)  # predictions for each event
        self.reports: list[dict[str, Any]] = []

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text.assemble((self.stream.name, "bold"), f": {self.stream.description}")
        if not self.scored:
            yield "Starting the worker. The first run compiles its kernels, which takes a moment."
            return
        yield Text(
            f"{self.scored:,} of {self.rows:,} events scored, {len(self.reports)} chunks learned\n"
        )
        g_means = np.array([report["prequential"]["g_mean"] for report in self.reports[:]], float)
        if len(g_means):
            yield Text("G-mean of the published predictions", "bold")
            yield from self._chart(
                g_means, min(options.max_width, 100) - AXIS_WIDTH, options.ascii_only
            )
            yield self._concepts(g_means)

    def _chart(self, g_means: np.ndarray, width: int, ascii_only: bool) -> RenderResult:
        chunks = self.rows // self.chunk_size
        width = max(1, min(width, chunks))
        # Each bar is the worst of its chunks, so that no dip is averaged away.
        bars = np.full(width, np.nan)
        np.fmin.at(bars, np.arange(len(g_means)) * width // chunks, g_means)
        floor = np.clip(np.floor(np.fmin.reduce(bars, initial=1) * 10 - 0.5) / 10, 0, 0.8)
        eighths = np.nan_to_num((bars - floor) / (1 - floor) * CHART_HEIGHT * 8).astype(int)
        glyphs = ASCII_BARS if ascii_only else BARS
        for level in reversed(range(CHART_HEIGHT)):
            label = {CHART_HEIGHT - 1: "100%", 0: f"{floor:.0%}"}.get(level, "")
            line = "".join(glyphs[part] for part in (eighths - 8 * level).clip(0, 8))
            yield Text.assemble((f"{label:>4}  ", "dim"), (line, "cyan"))
        drifts = {row * width // self.rows for row in self.stream.drifts(self.rows)}
        marks = "".join("^" if place in drifts else " " for place in range(width))
        yield Text.assemble(
            ("drift " if drifts else "", "dim"), (marks.rstrip(), "bold yellow"), "\n"
        )

    def _concepts(self, g_means: np.ndarray) -> Table:
        headings = "Concept", "From event", "Lowest G-mean", f"Last {SETTLED_CHUNKS} chunks"
        table = Table(
            *(Column(h, justify="right") for h in headings), box=box.SIMPLE_HEAD, show_edge=False
        )
        starts = [0, *self.stream.drifts(self.rows)]
        parts = np.split(g_means, [start // self.chunk_size for start in starts[1:]])
        for number, (start, part) in enumerate(zip(starts, parts, strict=True), 1):
            known = part[~np.isnan(part)]
            if len(known):
                settled = known[-SETTLED_CHUNKS:].mean()
                table.add_row(str(number), f"{start:,}", f"{known.min():.1%}", f"{settled:.1%}")
        return table
