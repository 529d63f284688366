"""Speed without Kafka: the estimator, files and start-up."""

from benchmarks.library import inputs, learner

BENCHMARKS = {
    "learner": learner.comparisons,
    "one-dict": inputs.one_dict,
    "files": inputs.files,
}
