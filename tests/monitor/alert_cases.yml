# For `promtool test rules`. Job 1 is ill in each case, and job 2 only looks so.
rule_files: [../../packaging/monitor/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'mpitrace_min_open_call_seconds{job_id="1",instance="a"}', values: 0+60x90}
      - {series: 'mpitrace_min_open_call_seconds{job_id="1",instance="b"}', values: 0+60x90}
      - {series: 'mpitrace_min_open_call_seconds{job_id="2",instance="a"}', values: 0+60x90}
      - {series: 'mpitrace_min_open_call_seconds{job_id="2",instance="b"}', values: 0+0x90}
      - {series: 'mpitrace_max_mpi_time_ratio{job_id="1",instance="a"}', values: 0.8+0x90}
      - {series: 'mpitrace_min_mpi_time_ratio{job_id="1",instance="b"}', values: 0.1+0x90}
      - {series: 'mpitrace_max_mpi_time_ratio{job_id="2",instance="a"}', values: 0.9+0x90}
      - {series: 'mpitrace_min_mpi_time_ratio{job_id="2",instance="a"}', values: 0.8+0x90}
      - {series: 'mpitrace_job_ranks{job_id="1"}', values: 2+0x90}
      - {series: 'mpitrace_job_ranks{job_id="2"}', values: 2+0x90}
      - {series: 'mpitrace_live_handles{job_id="1",kind="communicator"}', values: 0+20x90}
      - {series: 'mpitrace_live_handles{job_id="2",kind="request"}', values: 0+0x19 5000+0x70}
      - {series: 'mpitrace_monitor_directory_failing{instance="a"}', values: 1+0x90}
      - {series: 'mpitrace_monitor_directory_failing{instance="b"}', values: 1+0x2 0+0x87}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, job_id) (max_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 89m
        exp_samples:
          - {labels: '{alertname="MpiJobHung",job_id="1"}', value: 1}
          - {labels: '{alertname="MpiJobImbalanced",job_id="1"}', value: 1}
          - {labels: '{alertname="MpiHandlesGrowing",job_id="1"}', value: 1}
          - {labels: '{alertname="MpitraceCannotSave"}', value: 1}
    alert_rule_test:
      - {alertname: MpiJobHung, eval_time: 9m, exp_alerts: []}
