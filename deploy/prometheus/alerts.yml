# Alert rules for `schemalag watch --listen`. docs/metrics.md describes them.
#
# They drop the instance label where a pair can move between daemons, so that a
# failover neither ends an alert nor starts a second one. A finding has no series
# while its pair cannot be checked, and the `or ALERTS` clauses keep its alert
# firing meanwhile.
groups:
  - name: schemalag-links
    rules:
      - alert: SchemalagTroubleReproduced
        expr: |
          max by (job, pair, link, impact) (schemalag_findings{status="reproduced", impact=~"blocks|halts|diverges|breaks"}) > 0
          or max by (job, pair, link, impact) (ALERTS{alertname="SchemalagTroubleReproduced", alertstate="firing"})
            and on (job, pair) max by (job, pair) (schemalag_link_checked) == 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.link }} of {{ $labels.pair }} has reproduced trouble: {{ $labels.impact }}"
          description: "schemalag check names the cause, and schemalag repair the steps."

      - alert: SchemalagTroublePredicted
        expr: |
          max by (job, pair, link, impact) (schemalag_findings{status="predicted", when="any_write"}) > 0
          or max by (job, pair, link, impact) (ALERTS{alertname="SchemalagTroublePredicted", alertstate="firing"})
            and on (job, pair) max by (job, pair) (schemalag_link_checked) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The next write to a table of {{ $labels.link }} of {{ $labels.pair }} is trouble: {{ $labels.impact }}"
          description: "schemalag check names the table, and schemalag repair the steps."

      - alert: SchemalagLagOld
        expr: max by (job, pair, link) (schemalag_schema_lag_seconds) > 86400
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.link }} of {{ $labels.pair }} has had a harmful difference for over a day"
          description: "Repair it, or accept it with schemalag ack."

      - alert: SchemalagLinkUnknown
        expr: max by (job, pair, link) (schemalag_link_checked == 0 or schemalag_link_verdict{verdict="open"} == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "It is not known whether {{ $labels.link }} of {{ $labels.pair }} is well"
          description: "A side cannot be read, or evidence is missing. schemalag check says which."

      - alert: SchemalagSubscriptionStopped
        expr: max by (job, pair, link) (schemalag_subscription_state{state=~"halted|cannot-connect|slot-missing|slot-lost|disabled"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.link }} of {{ $labels.pair }} applies nothing"
          description: "schemalag backlog shows what waits. An ack does not silence this alert."

      - alert: SchemalagApplyErrors
        expr: max by (job, pair, link) (increase(schemalag_apply_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The apply worker of {{ $labels.link }} of {{ $labels.pair }} keeps failing"
          description: "The subscriber's log has the errors."

      - alert: SchemalagRetainedWALHigh
        expr: max by (job, pair, link, slot) (schemalag_retained_wal_bytes) > 10 * 2^30
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.slot }}'s slot for {{ $labels.link }} of {{ $labels.pair }} retains {{ $value | humanize1024 }}B of WAL"
          description: "It fills the publisher's disk."

      - alert: SchemalagSlotNearLimit
        expr: |
          max by (job, pair, link) (schemalag_retained_wal_bytes{slot="subscription"} / ignoring (slot) schemalag_retained_wal_limit_bytes) > 0.8
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The slot of {{ $labels.link }} of {{ $labels.pair }} is at {{ $value | humanizePercentage }} of max_slot_wal_keep_size"
          description: "Past that it is lost, and the subscription has to copy its tables again."

  - name: schemalag-daemon
    rules:
      # These two go by the name of the scrape job.
      - alert: SchemalagDown
        expr: up{job="schemalag"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} cannot be scraped"

      - alert: SchemalagAbsent
        expr: absent(up{job="schemalag"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No daemon can be scraped, so drift may go unseen"

      - alert: SchemalagPairsUnwatched
        expr: max by (job) (schemalag_pairs_configured) - sum by (job) (schemalag_pairs_watched) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Pairs that no daemon watches: {{ $value }}"

      - alert: SchemalagChecksStale
        expr: time() - max by (job, pair) (schemalag_last_success_timestamp_seconds) > 900
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pair }} has not been checked for over 15 minutes"

      - alert: SchemalagStateUnusable
        expr: schemalag_state_usable == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The daemon at {{ $labels.instance }} cannot use its state, so its own alerts wait"

      - alert: SchemalagNotificationsFailing
        expr: |
          increase(schemalag_notification_failures_total[30m]) > 0 and increase(schemalag_notifications_sent_total[30m]) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} cannot deliver to {{ $labels.notifier }}"
