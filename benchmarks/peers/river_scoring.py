"""Prints how many dicts River's adaptive random forest scores in a CPU second."""

import json
import sys
import time

from river.forest import ARFClassifier

with open(sys.argv[1]) as file:
    records, labels, probes = json.load(file)
model = ARFClassifier(n_models=10, seed=0)
for record, label in zip(records, labels, strict=True):
    model.learn_one(record, label)
start = time.process_time()
for record in probes:
    model.predict_proba_one(record)
print(len(probes) / (time.process_time() - start))
