"""Speed without Kafka: the estimator, files, start-up, and how costs grow."""

from benchmarks.library import commands, estimator, growth, learner

BENCHMARKS = {
    "learner": learner.beside_moa,
    "one-dict": estimator.one_dict,
    "inputs": estimator.inputs,
    "save-load": estimator.save_and_load,
    "files": commands.files,
    "start-up": commands.start_up,
    "growth": growth.tenfold,
}
