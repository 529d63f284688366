"""Speed on real Kafka: the worker, and `sre produce`."""

from benchmarks.service import endurance, late, latency, produce, records, roles, scale, worker

BENCHMARKS = {
    "worker": worker.comparisons,
    "produce": produce.comparisons,
    "records": records.comparisons,
    "latency": latency.figures,
    "endurance": endurance.figures,
    "late-cost": late.comparisons,
    "late-memory": late.memory,
    "roles": roles.figures,
    "scale-cost": scale.comparisons,
}
