# promtool test rules alerts.test.yaml
# In each test only the application `bad` may fire, and only after its fault.
rule_files: [alerts.yaml]
evaluation_interval: 5m
group_eval_order: [sre-shares, sre-model, sre-service]
tests:
  - name: recall collapses, and a window with few positives proves nothing
    interval: 1m
    input_series:
      - { series: 'sre_recall_minority_ratio{application="bad", protocol="prequential", window="rolling"}', values: 0.8x180 0.2x60 }
      - { series: 'sre_window_positives{application="bad", protocol="prequential", window="rolling"}', values: 200x240 }
      - { series: 'sre_recall_minority_ratio{application="dipped", protocol="prequential", window="rolling"}', values: 0.8x180 0.6x60 }
      - { series: 'sre_window_positives{application="dipped", protocol="prequential", window="rolling"}', values: 200x240 }
      - { series: 'sre_recall_minority_ratio{application="few", protocol="prequential", window="rolling"}', values: 0.8x180 0x60 }
      - { series: 'sre_window_positives{application="few", protocol="prequential", window="rolling"}', values: 3x240 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreRecallCollapsed", alertstate="firing"}
        eval_time: 3h10m
      - expr: count by (application) (ALERTS{alertname="SreRecallCollapsed", alertstate="firing"})
        eval_time: 3h30m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: recall has always been zero
    interval: 1m
    input_series:
      - { series: 'sre_recall_minority_ratio{application="bad", protocol="prequential", window="rolling"}', values: 0x60 }
      - { series: 'sre_window_positives{application="bad", protocol="prequential", window="rolling"}', values: 200x60 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreRecallCollapsed", alertstate="firing"}
        eval_time: 10m
      - expr: count by (application) (ALERTS{alertname="SreRecallCollapsed", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: labels stop while events go on
    interval: 1m
    input_series:
      - { series: 'sre_labels_total{application="bad"}', values: 0+10x60 600x120 }
      - { series: 'sre_events_total{application="bad"}', values: 0+10x180 }
      - { series: 'sre_trainer{application="bad"}', values: 1x180 }
      - { series: 'sre_label_timeout_seconds{application="bad"}', values: 0x180 }
      - { series: 'sre_labels_total{application="shared", instance="a"}', values: 0x180 }
      - { series: 'sre_labels_total{application="shared", instance="b"}', values: 0+10x180 }
      - { series: 'sre_events_total{application="shared"}', values: 0+10x180 }
      - { series: 'sre_trainer{application="shared"}', values: 1x180 }
      - { series: 'sre_label_timeout_seconds{application="shared"}', values: 0x180 }
      - { series: 'sre_labels_total{application="late"}', values: 0x180 }
      - { series: 'sre_events_total{application="late"}', values: 0+10x180 }
      - { series: 'sre_trainer{application="late"}', values: 1x180 }
      - { series: 'sre_label_timeout_seconds{application="late"}', values: 604800x180 }
      - { series: 'sre_labels_total{application="idle"}', values: 0x180 }
      - { series: 'sre_events_total{application="idle"}', values: 0x180 }
      - { series: 'sre_trainer{application="idle"}', values: 1x180 }
      - { series: 'sre_label_timeout_seconds{application="idle"}', values: 0x180 }
      - { series: 'sre_labels_total{application="frozen"}', values: 0x180 }
      - { series: 'sre_events_total{application="frozen"}', values: 0+10x180 }
      - { series: 'sre_trainer{application="frozen"}', values: 0x180 }
      - { series: 'sre_label_timeout_seconds{application="frozen"}', values: 0x180 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreLabelsStopped", alertstate="firing"}
        eval_time: 2h
      - expr: count by (application) (ALERTS{alertname="SreLabelsStopped", alertstate="firing"})
        eval_time: 2h30m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: the model stops changing, which --no-learn intends
    interval: 1m
    input_series:
      - { series: 'sre_model_timestamp_seconds{application="bad"}', values: -82800x120 }
      - { series: 'sre_trainer{application="bad"}', values: 1x120 }
      - { series: 'sre_label_timeout_seconds{application="bad"}', values: 0x120 }
      - { series: 'sre_model_timestamp_seconds{application="late"}', values: -600000x120 }
      - { series: 'sre_trainer{application="late"}', values: 1x120 }
      - { series: 'sre_label_timeout_seconds{application="late"}', values: 604800x120 }
      - { series: 'sre_model_timestamp_seconds{application="fresh"}', values: 0+60x120 }
      - { series: 'sre_trainer{application="fresh"}', values: 1x120 }
      - { series: 'sre_label_timeout_seconds{application="fresh"}', values: 0x120 }
      - { series: 'sre_model_timestamp_seconds{application="frozen"}', values: -82800x120 }
      - { series: 'sre_trainer{application="frozen"}', values: 0x120 }
      - { series: 'sre_label_timeout_seconds{application="frozen"}', values: 0x120 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreModelStale", alertstate="firing"}
        eval_time: 1h
      - expr: count by (application) (ALERTS{alertname="SreModelStale", alertstate="firing"})
        eval_time: 1h30m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: the alert share jumps, and a handful of alerts proves nothing
    interval: 1m
    input_series:
      - { series: 'sre_flagged_events_total{application="bad"}', values: 0+10x360 3650+50x60 }
      - { series: 'sre_score_count{application="bad"}', values: 0+1000x421 }
      - { series: 'sre_flagged_events_total{application="busier"}', values: 0+10x360 3650+50x60 }
      - { series: 'sre_score_count{application="busier"}', values: 0+1000x360 365000+5000x60 }
      - { series: 'sre_flagged_events_total{application="few"}', values: 0x380 3x40 }
      - { series: 'sre_score_count{application="few"}', values: 0+10x421 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreAlertShareJumped", alertstate="firing"}
        eval_time: 6h
      - expr: count by (application) (ALERTS{alertname="SreAlertShareJumped", alertstate="firing"})
        eval_time: 6h45m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: alerts dry up
    interval: 1m
    input_series:
      - { series: 'sre_flagged_events_total{application="bad"}', values: 0+10x360 3600x60 }
      - { series: 'sre_score_count{application="bad"}', values: 0+1000x421 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreAlertShareJumped", alertstate="firing"}
        eval_time: 6h
      - expr: count by (application) (ALERTS{alertname="SreAlertShareJumped", alertstate="firing"})
        eval_time: 6h45m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: one feature in fifty goes missing, and data that was always sparse is fine
    interval: 1m
    input_series:
      - { series: 'sre_missing_values_total{application="bad"}', values: 0x360 20+20x60 }
      - { series: 'sre_feature_values_total{application="bad"}', values: 0+1000x421 }
      - { series: 'sre_missing_values_total{application="sparse"}', values: 0+700x421 }
      - { series: 'sre_feature_values_total{application="sparse"}', values: 0+1000x421 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreMissingValuesJumped", alertstate="firing"}
        eval_time: 6h
      - expr: count by (application) (ALERTS{alertname="SreMissingValuesJumped", alertstate="firing"})
        eval_time: 6h45m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: lag grows over all partitions, and a backlog that drains is fine
    interval: 1m
    input_series:
      - { series: 'sre_lag_records{application="bad", topic="t", partition="0"}', values: 0+200x60 }
      - { series: 'sre_lag_records{application="bad", topic="t", partition="1"}', values: 0+200x60 }
      - { series: 'sre_lag_records{application="draining", topic="t", partition="0"}', values: 900000-1000x60 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreLagGrowing", alertstate="firing"}
        eval_time: 30m
      - expr: count by (application) (ALERTS{alertname="SreLagGrowing", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: dead letters rise, and a trickle is fine
    interval: 1m
    input_series:
      - { series: 'sre_dead_letters_total{application="bad", reason="undecodable"}', values: 0x30 0+100x30 }
      - { series: 'sre_events_total{application="bad"}', values: 0+1000x30 30000x30 }
      - { series: 'sre_dead_letters_total{application="trickle", reason="undecodable"}', values: 0+1x60 }
      - { series: 'sre_events_total{application="trickle"}', values: 0+1000x60 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreDeadLettersRising", alertstate="firing"}
        eval_time: 40m
      - expr: count by (application) (ALERTS{alertname="SreDeadLettersRising", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: the last worker vanishes, and one of two is enough
    interval: 1m
    input_series:
      - { series: 'sre_ready{application="bad"}', values: 1x30 stale }
      - { series: 'sre_ready{application="spare", instance="a"}', values: 1x30 0x30 }
      - { series: 'sre_ready{application="spare", instance="b"}', values: 1x60 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreWorkerDown", alertstate="firing"}
        eval_time: 30m
      - expr: count by (application) (ALERTS{alertname="SreWorkerDown", alertstate="firing"})
        eval_time: 45m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: the only worker runs but is not ready
    interval: 1m
    input_series:
      - { series: 'sre_ready{application="bad"}', values: 1x30 0x30 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreWorkerDown", alertstate="firing"}
        eval_time: 30m
      - expr: count by (application) (ALERTS{alertname="SreWorkerDown", alertstate="firing"})
        eval_time: 45m
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: a worker cannot be scraped
    interval: 1m
    input_series:
      - { series: 'up{job="sre", instance="bad"}', values: 1x30 0x30 }
      - { series: 'up{job="other", instance="other"}', values: 0x60 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreWorkerUnreachable", alertstate="firing"}
        eval_time: 30m
      - expr: count by (instance) (ALERTS{alertname="SreWorkerUnreachable", alertstate="firing"})
        eval_time: 45m
        exp_samples: [{ labels: '{instance="bad"}', value: 1 }]

  - name: the label feed goes silent, and a short lull is fine
    interval: 1m
    input_series:
      - { series: 'sre_labels_silent{application="bad"}', values: 0x30 1x30 }
      - { series: 'sre_labels_silent{application="lull"}', values: 0x50 1x10 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreLabelFeedSilent", alertstate="firing"}
        eval_time: 40m
      - expr: count by (application) (ALERTS{alertname="SreLabelFeedSilent", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: labels stop finding their events, before any has expired
    interval: 1m
    input_series:
      - { series: 'sre_labels_total{application="bad"}', values: 0+10x120 }
      - { series: 'sre_label_outcomes_total{application="bad", outcome="matched"}', values: 0+10x60 600x60 }
      - { series: 'sre_label_timeout_seconds{application="bad"}', values: 604800x120 }
      - { series: 'sre_labels_total{application="repeats"}', values: 0+10x120 }
      - { series: 'sre_label_outcomes_total{application="repeats", outcome="matched"}', values: 0+5x120 }
      - { series: 'sre_label_outcomes_total{application="repeats", outcome="repeat"}', values: 0+4x120 }
      - { series: 'sre_label_timeout_seconds{application="repeats"}', values: 604800x120 }
      - { series: 'sre_labels_total{application="few"}', values: 0x60 5x60 }
      - { series: 'sre_label_outcomes_total{application="few", outcome="matched"}', values: 0x120 }
      - { series: 'sre_label_timeout_seconds{application="few"}', values: 604800x120 }
      - { series: 'sre_labels_total{application="inline"}', values: 0+10x120 }
      - { series: 'sre_label_outcomes_total{application="inline", outcome="matched"}', values: 0x120 }
      - { series: 'sre_label_timeout_seconds{application="inline"}', values: 0x120 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreLabelsUnmatched", alertstate="firing"}
        eval_time: 1h
      - expr: count by (application) (ALERTS{alertname="SreLabelsUnmatched", alertstate="firing"})
        eval_time: 2h
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]

  - name: the journal backs up, and one that drains is fine
    interval: 1m
    input_series:
      - { series: 'sre_lag_records{application="bad", topic="bad.examples"}', values: 0+50x60 }
      - { series: 'sre_lag_records{application="draining", topic="draining.examples"}', values: 90000-100x60 }
      - { series: 'sre_lag_records{application="scoring", topic="events"}', values: 0+5000x60 }
    promql_expr_test:
      - expr: ALERTS{alertname="SreTrainerBehind", alertstate="firing"}
        eval_time: 30m
      - expr: count by (application) (ALERTS{alertname="SreTrainerBehind", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: '{application="bad"}', value: 1 }]
