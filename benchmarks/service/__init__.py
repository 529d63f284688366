"""Speed on real Kafka: the worker, and `sre produce`."""

from benchmarks.service import endurance, late, latency, records, roles, scale, worker

BENCHMARKS = {
    "worker": worker.comparisons,
    "records": records.comparisons,
    "latency": latency.figures,
    "endurance": endurance.figures,
    "late-cost": late.comparisons,
    "late-memory": late.memory,
    "roles": roles.figures,
    "scale-cost": scale.comparisons,
}
