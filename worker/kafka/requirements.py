"""What a worker needs of a cluster, as commands for its administrator."""

import shlex
from collections.abc import Container, Iterator

from worker.kafka.cluster import Cluster
from worker.kafka.topics import plan_topics, replica_count
from worker.settings import WorkerSettings


def requirements(
    cluster: Cluster, settings: WorkerSettings, partitions: int | None, existing: Container[str]
) -> Iterator[str]:
    """Lines of shell. `partitions` are the input topic's, if they could be seen."""
    application, name = settings.application, settings.application.name
    server = "--bootstrap-server", cluster.bootstrap_servers

    yield "# Topics. A worker with the last ACL below creates them itself."
    if partitions is None:
        yield f"# Give {application.predictions} as many partitions as the input has."
    replicas = replica_count(cluster, settings.topic)
    for plan in plan_topics(application, partitions or 1):
        command = shlex.join(["kafka-topics.sh", *server, "--create", *plan.arguments(replicas)])
        yield f"# Exists: {command}" if plan.name in existing else command

    yield "\n# Settings. Kafka's defaults will do."
    yield "#   max.message.bytes on these topics: at least 1000000"
    yield "#   transaction.max.timeout.ms: at least the worker's transaction.timeout.ms"
    yield "#   group.min.session.timeout.ms: at most the worker's session.timeout.ms"

    principal = f"User:{cluster.settings.get('sasl.username', 'PRINCIPAL')}"

    def allow(operations: str, kind: str, *names: str, prefixed: bool = False) -> str:
        words = ["kafka-acls.sh", *server, "--add", "--allow-principal", principal]
        words += (word for operation in operations.split() for word in ("--operation", operation))
        words += (word for resource in names for word in (f"--{kind}", resource))
        return shlex.join(words + (["--resource-pattern-type", "prefixed"] if prefixed else []))

    yield "\n# ACLs."
    if "sasl.username" not in cluster.settings:
        yield "# PRINCIPAL is the name that the cluster gives the worker's certificate or token."
    outputs = application.predictions, application.metrics, application.dead_letter
    yield allow("Read", "topic", *settings.inputs)
    yield allow("Read", "group", name)
    yield allow("Write", "transactional-id", f"{name}.", prefixed=True)
    yield allow("Write", "topic", *outputs)
    yield allow(
        "Read Write Delete DescribeConfigs", "topic", application.journal, application.state
    )
    yield "# Not needed once the topics exist:"
    yield allow("Create", "topic", *application.topics)
