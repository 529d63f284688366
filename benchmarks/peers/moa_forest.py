"""Replaces a file of labelled rows with the scores of MOA's ten-tree adaptive random forest."""

import sys

import numpy as np
from capymoa.classifier import AdaptiveRandomForestClassifier
from capymoa.stream import NumpyStream

rows, block = np.load(sys.argv[1]), int(sys.argv[2])
stream = NumpyStream(rows[:, :-1], rows[:, -1].astype(int), target_type="categorical")
model = AdaptiveRandomForestClassifier(stream.get_schema(), ensemble_size=10, random_seed=1)
instances, scores = list(stream), []
for start in range(0, len(rows), block):
    for instance in instances[start : start + block]:
        votes = model.predict_proba(instance)
        scores.append(votes[1] / sum(votes) if votes is not None and len(votes) > 1 else 0.0)
    for instance in instances[start : start + block]:
        model.train(instance)
np.save(sys.argv[1], np.nan_to_num(scores))
