"""River's adaptive random forest on the dicts in a file, in rows a CPU second.

It learns the first set of rows. Then, for each line of input, it prints how fast it can `score`
the second set, over and over for the seconds given, or how fast a copy of it can score and `learn`
that set once.
"""

import copy
import json
import sys
import time

from river.forest import ARFClassifier

with open(sys.argv[1]) as file:
    # River takes an absent key, not None, for a missing value.
    training, probes = json.load(
        file, object_hook=lambda row: {k: v for k, v in row.items() if v is not None}
    )
texts = sorted({name for row, _ in training for name in row if isinstance(row[name], str)})
trained = ARFClassifier(n_models=10, seed=0, nominal_attributes=texts or None)
for row, label in training:
    trained.learn_one(row, label)

for line in sys.stdin:
    learns = line.strip() == "learn"
    model = copy.deepcopy(trained) if learns else trained
    start, rows = time.process_time(), 0
    while not rows or (not learns and time.process_time() - start < float(sys.argv[2])):
        for row, label in probes:
            model.predict_proba_one(row)
            if learns:
                model.learn_one(row, label)
        rows += len(probes)
    print(rows / (time.process_time() - start), flush=True)
