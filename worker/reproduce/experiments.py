"""Which backtests the experiments need, how they are run, and where their results are kept."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import joblib
import msgspec
import numpy as np

from producers.export import publish
from producers.sources import Source, open_source
from producers.streams import MINORITY_SHARE
from sre.arrays import Floats
from sre.errors import UserError
from sre.evaluation import Result, evaluate
from sre.evaluation.entrants import Entrant
from sre.learners import compile_kernels
from sre.settings import LearnerSettings


class Variant(NamedTuple):
    """The paper preset makes every learner skip the held-out rows, so all train on the same."""

    learner: str = "sre"
    preset: str = "paper"
    chunk_size: int = 1000
    minority_share: float = MINORITY_SHARE


class Backtest(NamedTuple):
    stream: str
    variant: Variant
    seed: int


Variants = dict[str, Variant]

VERSION = version("sre-stream")  # in the files' names, so that another's results are not resumed
SYNTHETIC = ("sea_s", "sea_g", "hyper", "rbf_gr", "sea_sr", "domain1", "domain2")
CHUNK_SIZES = {f"{size:,}": Variant(chunk_size=size) for size in (400, 800, 1000, 1200, 1600, 2000)}
SHARES = {f"{percent}%": Variant(minority_share=percent / 100) for percent in range(6, 11)}
METHODS = {
    name: Variant(name.lower()) for name in ("AWE", "SERA", "MuSeRA", "SMOTE", "UB", "OOB", "SRE")
}
WITH_DEFAULT = METHODS | {"SRE, default preset": Variant(preset="default")}


class Study:
    def __init__(self, folder: Path, runs: int, rows: int | None, elec_file: Path | None) -> None:
        self.folder, self.runs, self.rows, self.elec_file = folder, runs, rows, elec_file
        self.streams = (*SYNTHETIC, "elec") if elec_file else SYNTHETIC
        variants = dict.fromkeys((WITH_DEFAULT | CHUNK_SIZES | SHARES).values())
        self.backtests = [
            Backtest(stream, variant, seed)
            for seed in range(runs)
            for variant in variants
            for stream in self.streams
        ]
        self._figures: dict[Backtest, dict[str, float | None]] = {}

    def waiting(self) -> list[Backtest]:
        return [backtest for backtest in self.backtests if not self._path(backtest).exists()]

    def run(self, backtests: list[Backtest], jobs: int | None) -> Iterator[Backtest]:
        """Yields each backtest once its result is on disk."""
        if self.elec_file:  # A wrong file should fail now, and not minutes later.
            self._open(Backtest("elec", Variant(), 0))
        try:
            (self.folder / "backtests").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"cannot make {self.folder}: {error.strerror}; change --out") from error
        compile_kernels()  # Once, for the processes to load from the cache.
        in_parallel = joblib.Parallel(jobs or -1, return_as="generator_unordered", batch_size=1)
        yield from in_parallel(map(joblib.delayed(self._run_one), backtests))

    def results(self, stream: str, variant: Variant) -> list[Result]:
        return [self._read(Backtest(stream, variant, seed)) for seed in range(self.runs)]

    def scores(self, variants: Variants, metric: str) -> Floats:
        """[stream, variant, run]: a metric's mean over chunks in percent, or `cpu_seconds`."""
        cells = [
            self._figures_of(Backtest(stream, variant, seed))[metric]
            for stream in self.streams
            for variant in variants.values()
            for seed in range(self.runs)
        ]
        scale = 1 if metric == "cpu_seconds" else 100
        return scale * np.array(cells, np.float64).reshape(len(self.streams), -1, self.runs)

    def _figures_of(self, backtest: Backtest) -> dict[str, float | None]:
        if backtest not in self._figures:
            result = self._read(backtest)
            self._figures[backtest] = result["chunk_mean"] | {"cpu_seconds": result["cpu_seconds"]}
        return self._figures[backtest]

    def _run_one(self, backtest: Backtest) -> Backtest:
        learner, preset, chunk_size, _ = backtest.variant
        source = self._open(backtest)
        settings = LearnerSettings(preset=preset, chunk_size=chunk_size, seed=backtest.seed)
        model = Entrant(learner, settings, source.fields)
        compile_kernels()
        result = evaluate(model, source.tables(source.fields), "holdout")
        publish(self._path(backtest), [msgspec.json.encode(result)])
        return backtest

    def _open(self, backtest: Backtest) -> Source:
        stream, variant, seed = backtest
        share = variant.minority_share
        return open_source(stream, self.rows, seed, share, elec_file=self.elec_file)

    def _read(self, backtest: Backtest) -> Result:
        path = self._path(backtest)
        try:
            return msgspec.json.decode(path.read_bytes(), type=Result)
        except (OSError, msgspec.DecodeError) as error:
            raise UserError(f"cannot read {path} ({error}); delete it and run again") from error

    def _path(self, backtest: Backtest) -> Path:
        parts = VERSION, backtest.stream, self.rows or "full", *backtest.variant, backtest.seed
        return self.folder / "backtests" / f"{'-'.join(map(str, parts))}.json"
