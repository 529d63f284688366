"""The Grafana dashboard. `make dashboard` writes it to dashboard.json.

Counters are summed over workers. Only the trainer exports the model's quality, and `max` drops its
instance label, so that a line goes on when the role moves.
The schema is the classic one, which Grafana before version 12 also reads.
"""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    Panel,
    VariableOption,
    VariableRefresh,
)

from deploy.grafana.panels import DATA_SOURCE, distribution, figure, graph

CHOICES = {"protocol": ("prequential", "holdout"), "window": ("rolling", "chunk")}


def rate(counter: str, by: str = "") -> str:
    total = f"sum by ({by}) " if by else "sum"
    return f"{total}(rate({counter}[$__rate_interval]))"


def share(part: str, whole: str) -> str:
    return f"{rate(part)} / {rate(whole)}"


def quality(metric: str, protocol: str = "prequential", window: str = "rolling") -> str:
    return f'max(sre_{metric}_ratio{{protocol="{protocol}", window="{window}"}})'


def qualities(**metrics: str) -> dict[str, str]:
    return {legend: quality(metric, "$protocol", "$window") for metric, legend in metrics.items()}


def durations(histogram: str) -> dict[str, str]:
    """The mean is exact, but a percentile is only as fine as the buckets."""
    tail = f"histogram_quantile(0.99, {rate(histogram + '_bucket', 'le')})"
    return {"mean": share(f"{histogram}_sum", f"{histogram}_count"), "99th percentile, about": tail}


def count(counter: str, period: str = "$__rate_interval") -> str:
    """Rounded, since Prometheus extrapolates one drift to 1.33."""
    return f"round(sum(increase({counter}[{period}])))"


FLAGGED = share("sre_flagged_events_total", "sre_score_count")
UNMATCHED = (
    'clamp_min(1 - sum(rate(sre_label_outcomes_total{outcome!="unmatched"}[6h]))'
    " / sum(rate(sre_labels_total[6h])), 0) and max(sre_label_timeout_seconds) > 0"
)

# fmt: off
ROWS: Mapping[str, Sequence[Builder[Panel]]] = {
    "Is it healthy?": [
        figure("Workers ready", "Those with their state restored and Kafka answering.", "none",
               "sum(sre_ready) or vector(0)", {0: "red", 1: "green"}),
        figure("Recall", "Positives caught by published predictions, over the rolling window.",
               "percentunit", quality("recall_minority"), {0: "red", 0.25: "orange", 0.5: "green"},
               absent="undefined"),
        figure("Precision", "Flagged events that were positive, over the rolling window.",
               "percentunit", quality("precision"), absent="undefined"),
        figure("Flagged", "The share of events predicted to be positive.", "percentunit", FLAGGED),
        figure("Model age", "Time since the oldest model in use was learned.", "s",
               "time() - min(sre_model_timestamp_seconds)", {0: "green", 86400: "orange"},
               absent="not trained"),
        figure("Lag", "Events and labels not read yet.", "short",
               'sum(sre_lag_records{topic!="$application.examples"})',
               {0: "green", 10_000: "orange", 1_000_000: "red"}),
        figure("Events", "Events scored a second.", "cps", rate("sre_events_total")),
        figure("Dead letters", "Unusable records a second.", "cps",
               rate("sre_dead_letters_total"), {0: "green", 0.001: "orange"}),
    ],
    "Quality ($protocol, $window)": [
        graph("The rare class", "A gap means undefined, as in a window without positives.",
              "percentunit", qualities(recall_minority="recall", precision="precision", f1="F1")),
        graph("Both classes", "Accuracy stays high even if every positive is missed.",
              "percentunit",
              qualities(g_mean="G-mean", recall_majority="negatives' recall", accuracy="accuracy")),
        graph("Ranking", "How well scores rank positives first, whatever the threshold.",
              "percentunit", qualities(average_precision="average precision", auc="AUC")),
        graph("Hits and errors", "Outcomes a second, counted as each chunk closes.", "cps",
              {"{{outcome}}": rate(
                  'sre_confusion_total{protocol="$protocol", outcome!="true_negative"}', "outcome"
              )}),
        graph("Positives in the window", "With under a hundred or so, the metrics are noisy.",
              "short",
              {"positives": 'max(sre_window_positives{protocol="$protocol", window="$window"})'}),
        graph("Labels", "Labels read a second. Without them the model learns nothing.", "cps",
              {"all": rate("sre_labels_total"), "positive": rate("sre_positive_labels_total")}),
    ],
    "Data": [
        graph("Positive and flagged", "Positives among labels, and flagged events among all.",
              "percentunit",
              {"positive": share("sre_positive_labels_total", "sre_labels_total"),
               "flagged": FLAGGED}),
        graph("Missing values", "The share of the model's features that events lack.",
              "percentunit",
              {"missing": share("sre_missing_values_total", "sre_feature_values_total")}),
        distribution("Scores", "Events a second in each range of scores.", "cps",
                     rate("sre_score_bucket", "le")),
    ],
    "Learner": [
        graph("Drifts", "Chunks in which the default learner found that the concept had changed.",
              "short", {"drifts": count("sre_drifts_total")}),
        graph("Member weights", "How much each member's opinion counts.", "none",
              {"member {{member}}": "max by (member) (sre_member_weight)"}),
        graph("Member ages", "In blocks. The default learner's members are as old as its concept.",
              "none", {"member {{member}}": "max by (member) (sre_member_age_blocks)"}),
        graph("Examples reused", "Stored rare examples that were selected for the last block.",
              "short", {"reused": "max(sre_reused_examples)"}),
        graph("Model version", "It goes up with each block learned.", "none",
              {"{{instance}}": "max by (instance) (sre_model_version)"}),
        graph("Learning time", "Time to learn one block.", "s", durations("sre_learning_seconds")),
    ],
    "Service": [
        graph("Throughput", "Events scored and transactions committed, a second.", "cps",
              {"events": rate("sre_events_total"), "commits": rate("sre_commits_total")}),
        graph("Lag by partition", "Records not read yet. Each of the journal's holds many rows.",
              "short",
              {"{{topic}} {{partition}}": "max by (topic, partition) (sre_lag_records)"}),
        graph("Latency", "From an event's timestamp to the commit of its prediction.", "s",
              durations("sre_latency_seconds")),
        graph("Records not scored", "Dead letters by reason, and others passed over.", "cps",
              {"{{reason}}": rate("sre_dead_letters_total", "reason"),
               "tombstones": rate("sre_tombstones_total"),
               "deleted unread": rate("sre_skipped_records_total")}).span(12),
        graph("Interruptions", "In the last five minutes. Each is followed by a restore.", "short",
              {"aborts": count("sre_aborts_total", "5m"),
               "rebalances": count("sre_rebalances_total", "5m")}).span(12),
    ],
    "Each worker": [
        graph("Blocks behind", "How far its model is behind the newest.", "short",
              {"{{instance}}":
               "scalar(max(sre_model_version)) - max by (instance) (sre_model_version)"}),
        graph("Model age by worker", "Time since its model was learned.", "s",
              {"{{instance}}": "time() - max by (instance) (sre_model_timestamp_seconds)"}),
        graph("Restore time", "Its mean time to restore its state.", "s",
              {"{{instance}}": "sre_restore_seconds_sum / sre_restore_seconds_count"}),
        graph("Processor", "Cores in use. A worker can use little more than one.", "none",
              {"{{instance}}": rate("process_cpu_seconds_total", "instance")}).span(12),
        graph("Memory", "Its resident memory.", "bytes",
              {"{{instance}}": "process_resident_memory_bytes"}).span(12),
    ],
    # Last, since many applications have nothing to show here.
    "Late labels (empty without --labels-topic)": [
        graph("Label delay", "From an event to its label, in the records' time.", "s",
              durations("sre_label_delay_seconds")),
        graph("Unmatched labels", "The share of the last six hours' labels that found no event.",
              "percentunit", {"unmatched": UNMATCHED}),
        graph("Waiting events", "Scored, and not learned yet.", "short",
              {"waiting": "max(sre_waiting_events)"}),
        graph("Labels complete", "How long ago. While it rises steadily, timeouts are paused.", "s",
              {"age": "time() - max(sre_labels_complete_timestamp_seconds)"}),
        graph("What became of labels", "One that finds no event is counted when it expires.", "cps",
              {"{{outcome}}": rate("sre_label_outcomes_total", "outcome")}),
        graph("What became of events", "Counted as each stops waiting.", "cps",
              {"{{outcome}}": rate("sre_event_outcomes_total", "outcome")}),
    ],
}
# fmt: on


def render() -> str:
    board = (
        dashboard.Dashboard("SRE: rare events on a stream")
        .uid("sre-stream")
        .tags(["sre", "kafka"])
        .time("now-30m", "now")
        .refresh("30s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(
            dashboard.QueryVariable("application")
            .label("Application")
            .datasource(DATA_SOURCE)
            .query("label_values(sre_ready, application)")
            .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        )
    )
    for name, values in CHOICES.items():
        choice = dashboard.CustomVariable(name).label(name.title()).values(",".join(values))
        board.with_variable(choice.current(VariableOption(text=values[0], value=values[0])))
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, placed in enumerate(built.panels or [], 1):
        placed.id_val = number
    return JSONEncoder(sort_keys=True, indent=1).encode(built)


if __name__ == "__main__":
    print(render())
