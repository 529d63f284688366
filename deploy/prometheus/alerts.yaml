# Where no fixed limit would suit everyone, a rule compares an application with its own last day.
groups:
  - name: sre-shares
    rules:
      - record: application:sre_flagged:ratio_rate30m
        expr: sum by (application) (rate(sre_flagged_events_total[30m])) / sum by (application) (rate(sre_score_count[30m]))
      - record: application:sre_flagged:ratio_rate1d
        expr: sum by (application) (rate(sre_flagged_events_total[1d])) / sum by (application) (rate(sre_score_count[1d]))
      - record: application:sre_missing:ratio_rate15m
        expr: sum by (application) (rate(sre_missing_values_total[15m])) / sum by (application) (rate(sre_feature_values_total[15m]))
      - record: application:sre_missing:ratio_rate1d
        expr: sum by (application) (rate(sre_missing_values_total[1d])) / sum by (application) (rate(sre_feature_values_total[1d]))
      - record: application:sre_recall_minority:rolling
        expr: max by (application) (sre_recall_minority_ratio{protocol="prequential", window="rolling"})

  - name: sre-model
    rules:
      - alert: SreRecallCollapsed
        expr: |
          application:sre_recall_minority:rolling <= 0.5 * avg_over_time(application:sre_recall_minority:rolling[1d])
          and max by (application) (sre_window_positives{protocol="prequential", window="rolling"}) >= 30
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.application }} catches half as many positives as usual, or none"
          runbook: Look for a jump in missing values or positive share; if bad data was learned, go back with `sre model import --version`.

      - alert: SreLabelsStopped
        expr: |
          sum by (application) (increase(sre_labels_total[1h])) == 0
          and sum by (application) (increase(sre_events_total[1h])) > 0
          and max by (application) (sre_trainer) == 1
          and max by (application) (sre_label_timeout_seconds) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} has had events but no labels for an hour"
          runbook: Check whatever supplies the labels, and that they are still in the field that --label-field names.

      - alert: SreLabelFeedSilent
        expr: max by (application) (sre_labels_silent) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} has had no late label for far longer than usual"
          runbook: The labels topic has stopped or is lagging; timeouts are paused and scoring goes on. Restore the feed, and let it send what it owes.

      # A label is counted as unmatched only when it expires, which would be too late to act on.
      - alert: SreLabelsUnmatched
        expr: |
          sum by (application) (increase(sre_label_outcomes_total{outcome!="unmatched"}[6h]))
            < 0.8 * sum by (application) (increase(sre_labels_total[6h]))
          and sum by (application) (increase(sre_labels_total[6h])) >= 20
          and max by (application) (sre_label_timeout_seconds) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} finds no event for over a fifth of its labels"
          runbook: Compare the ids on both topics with `sre check`, and the label delay with --label-timeout; with --on-timeout negative, these positives are being learned as negatives.

      - alert: SreModelStale
        expr: |
          time() - min by (application) (sre_model_timestamp_seconds)
            > 86400 + max by (application) (sre_label_timeout_seconds)
          and max by (application) (sre_trainer) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} has not learned for a day longer than its labels may take"
          runbook: If labels arrive but fill a chunk too slowly, lower --chunk-size; if none arrive, check their source.

      - alert: SreAlertShareJumped
        expr: |
          abs(log2(application:sre_flagged:ratio_rate30m / application:sre_flagged:ratio_rate1d)) > 1
          and application:sre_flagged:ratio_rate1d * sum by (application) (increase(sre_score_count[30m])) >= 20
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} flags over twice, or under half, its usual share of events"
          runbook: Compare the scores and missing values with yesterday's, to tell a real surge from a changed producer.

      - alert: SreMissingValuesJumped
        expr: application:sre_missing:ratio_rate15m > 0.01 + 1.1 * application:sre_missing:ratio_rate1d
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} gets events that lack more of its features than usual"
          runbook: A producer has dropped, renamed or retyped a field; `sre check --start-from latest` shows what arrives now.

  - name: sre-service
    rules:
      - alert: SreLagGrowing
        expr: |
          sum by (application, topic) (sre_lag_records{topic!~".+[.]examples"}) > 10000
          and sum by (application, topic) (deriv(sre_lag_records[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} is falling behind on {{ $labels.topic }}"
          runbook: If a worker uses a whole core, start more, up to one for each partition; otherwise look at aborts and the brokers.

      # Each of the journal's records holds many rows.
      - alert: SreTrainerBehind
        expr: |
          max by (application) (sre_lag_records{topic=~".+[.]examples"}) > 1000
          and max by (application) (deriv(sre_lag_records{topic=~".+[.]examples"}[10m])) >= 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} gets examples faster than its trainer learns them"
          runbook: More workers will not help, as only one trains. Give it a faster core, lower the learner's cost, or label fewer events; nothing is dropped meanwhile.

      - alert: SreDeadLettersRising
        expr: |
          sum by (application) (rate(sre_dead_letters_total[10m]))
            > 0.01 * sum by (application) (rate(sre_events_total[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} cannot use over 1% of its records"
          runbook: Read the reasons on the application's dead-letter topic, and fix the producer or the worker's options.

      # A worker that is gone exports nothing, so the application is remembered for a day.
      - alert: SreWorkerDown
        expr: |
          (max by (application) (sre_ready) or 0 * max by (application) (last_over_time(sre_ready[1d]))) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.application }} has no worker that is ready, so nothing is scored"
          runbook: Ask /readyz and read the last line of the worker's log; `sre check` tests the connection.

      - alert: SreWorkerUnreachable
        expr: up{job="sre"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Prometheus cannot scrape the worker at {{ $labels.instance }}"
          runbook: Check that it runs, and that --metrics-host is an address that Prometheus can reach.
