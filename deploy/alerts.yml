# Prometheus rules for a Muster scheduler that is scraped as the job `muster`.
# docs/operations.md has the scrape's settings.
groups:
  - name: muster
    rules:
      - alert: MusterSchedulerDown
        expr: max(up{job="muster"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No scheduler can be scraped
          description: >-
            If it is down, jobs run on and none starts. See `muster service` on its machine.
            An expired or revoked monitor's token looks the same.

      - alert: MusterNodesUnreachable
        expr: sum without (state) (muster_nodes{state=~"offline|lost"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Nodes offline or lost: {{ $value }}"
          description: "`muster nodes` names them. Start their agents, or remove them."

      - alert: MusterNodesSetAside
        expr: muster_nodes{state="set_aside"} > 0
        # Longer than a node's probation.
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Nodes set aside: {{ $value }}"
          description: "`muster nodes` gives the reason, such as a broken GPU or a full disk."

      - alert: MusterGpusBlocked
        expr: muster_blocked_gpus > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "GPUs that no job can get: {{ $value }}"
          description: They are broken, withheld, or held by other processes. See `muster nodes`.

      - alert: MusterJobsWaitLong
        expr: muster_queue_longest_wait_seconds > 24 * 3600
        for: 15m
        labels:
          severity: info
        annotations:
          summary: A job of the queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}
          description: "`muster why ID` says for what."

      - alert: MusterMostJobsFail
        expr: >-
          sum without (state) (increase(muster_ended_jobs_total{state="failed"}[1h])) >= 20
          and
          sum without (state) (increase(muster_ended_jobs_total{state="failed"}[1h]))
          > 4 * sum without (state) (increase(muster_ended_jobs_total{state="succeeded"}[1h]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than four in five jobs failed in the last hour
          description: See whether they share an owner or a node, and run `muster doctor`.

      - alert: MusterDiskLow
        expr: muster_disk_free_bytes / muster_disk_bytes < 0.2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The scheduler's disk has {{ $value | humanizePercentage }} free
          description: "`muster storage` shows who stores what. Make room with `muster remove` or `muster gc`, or set a retention."

      - alert: MusterFilesWaitForRoom
        expr: muster_jobs_without_room > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The files of {{ $value }} jobs do not fit on the scheduler's disk
          description: "`muster doctor` names the jobs, whose files wait on their nodes until there is room."

      - alert: MusterDiskFull
        expr: muster_disk_free_bytes < 1024 ^ 3
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The scheduler's disk has {{ $value | humanize1024 }}B free
          description: Under 64 MiB it refuses uploads, and finished jobs cannot store their outputs.

      - alert: MusterCertificateExpires
        # Muster renews its own with 30 days left.
        expr: muster_certificate_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The scheduler's certificate expires in {{ $value | humanizeDuration }}
          description: If it is your own, replace its files. If it is Muster's, the scheduler's log says why it was not renewed.

      - alert: MusterPoolFails
        expr: muster_pool_failing > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The pool {{ $labels.pool }} cannot start, list or delete its machines
          description: "`muster pools` has its provider's words. A machine that is not deleted still costs money."

      - alert: MusterCallsFail
        expr: sum without (method, code) (rate(muster_calls_total{code=~"INTERNAL|DATA_LOSS"}[15m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The scheduler fails calls through a fault of its own, or of its files
          description: Read its log.

      - alert: MusterCallsRefused
        expr: rate(muster_refused_calls_total[10m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The scheduler keeps refusing calls as {{ $labels.code }}
          description: A program calls with a bad token, without the right, or faster than its user may.
