# Prometheus alert rules. job_id, launch and user together name one job on all of its nodes.
groups:
  - name: mpitrace
    rules:
      - alert: MpiJobHung
        expr: min by (job_id, launch, user) (mpitrace_min_open_call_seconds) > 600
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Every rank of job {{ $labels.job_id }} has been in one MPI call for 10 minutes
          description: Run `mpitrace where` on one of its nodes.

      - alert: MpiJobImbalanced
        expr: >
          max by (job_id, launch, user) (mpitrace_max_mpi_time_ratio)
          - min by (job_id, launch, user) (mpitrace_min_mpi_time_ratio) > 0.4
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Some ranks of job {{ $labels.job_id }} wait far longer in MPI than others
          description: The job's report names the ranks that arrive late.

      # The floor of each quarter of an hour, so that bursts of requests are not taken for growth.
      - alert: MpiHandlesGrowing
        expr: >
          sum by (job_id, launch, user, kind) (
          min_over_time(mpitrace_live_handles[15m])
          - min_over_time(mpitrace_live_handles[15m] offset 15m)) > 100
          and on (job_id, launch, user) mpitrace_job_ranks > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Job {{ $labels.job_id }} keeps making {{ $labels.kind }} handles that it does not free
          description: Run `mpitrace attach --leaks` on a rank to find the source line.

      - alert: MpitraceCannotSave
        expr: mpitrace_monitor_directory_failing == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The monitor on {{ $labels.instance }} cannot save records
          description: Its log gives the cause. Up to 16 MiB of records wait in memory.
