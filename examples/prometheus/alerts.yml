# Example alert rules for `dio-trace record --metrics`. Suit the limits to your storage.
groups:
  - name: dio-trace
    rules:
      - alert: StorageCallStuck
        expr: dio_stuck_seconds > 30
        labels: { severity: critical }
        annotations:
          summary: A call on {{ $labels.instance }} has waited for storage or a lock for {{ $value | humanizeDuration }}.

      - alert: StorageErrors
        # A series appears with its first error, which increase() alone would miss.
        expr: |
          increase(dio_errors_total{error=~"EIO|ENOSPC|EDQUOT", mount!=""}[5m]) > 0
          or (dio_errors_total{error=~"EIO|ENOSPC|EDQUOT", mount!=""} unless dio_errors_total offset 5m)
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.call }} by {{ $labels.process }} fails with {{ $labels.error }} on {{ $labels.mount }}."

      - alert: SlowSyncs
        expr: |
          histogram_quantile(0.99, sum by (instance, mount, le) (
            rate(dio_call_duration_seconds_bucket{call=~"(.*:)?f(data)?sync"}[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The 99th percentile of syncs on {{ $labels.mount }} is {{ $value | humanizeDuration }}.

      - alert: ThrottledByCgroup
        expr: sum by (instance, container, reason) (rate(dio_wait_seconds_total{reason=~"io_limit|cpu_limit"}[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Calls in container {{ $labels.container }} wait for its {{ $labels.reason }}.

      - alert: TracerLosesEvents
        expr: increase(dio_lost_events_total{cause!="skipped_hooks"}[5m]) > 0 or increase(dio_missed_events_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: dio-trace on {{ $labels.instance }} misses events, so its figures are too low.

      - alert: ExportFailed
        expr: dio_export_running == 0
        labels: { severity: warning }
        annotations:
          summary: dio-trace on {{ $labels.instance }} has stopped exporting.
