# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a halt fires at once, outlasts an outage, and ends with its repair
    interval: 1m
    input_series:
      - series: 'schemalag_findings{job="schemalag", instance="a", pair="shop", link="orders_sub", impact="halts", status="reproduced", when="any_write"}'
        values: 0 1 1 stale _x9 0x3
      - series: 'schemalag_link_checked{job="schemalag", instance="a", pair="shop", link="shop"}'
        values: _x3 0x9 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: SchemalagTroubleReproduced, exp_alerts: []}
      - eval_time: 1m
        alertname: SchemalagTroubleReproduced
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: critical, impact: halts}
            exp_annotations:
              summary: "orders_sub of shop has reproduced trouble: halts"
              description: "schemalag check names the cause, and schemalag repair the steps."
      - eval_time: 12m
        alertname: SchemalagTroubleReproduced
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: critical, impact: halts}
            exp_annotations:
              summary: "orders_sub of shop has reproduced trouble: halts"
              description: "schemalag check names the cause, and schemalag repair the steps."
      - {eval_time: 13m, alertname: SchemalagTroubleReproduced, exp_alerts: []}

  - name: a pair that moves to another daemon keeps its one alert
    interval: 1m
    input_series:
      - series: 'schemalag_findings{job="schemalag", instance="a", pair="shop", link="orders_sub", impact="halts", status="reproduced", when="any_write"}'
        values: 1 1 stale
      - series: 'schemalag_findings{job="schemalag", instance="b", pair="shop", link="orders_sub", impact="halts", status="reproduced", when="any_write"}'
        values: _ 1 1
    alert_rule_test:
      - eval_time: 1m
        alertname: SchemalagTroubleReproduced
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: critical, impact: halts}
            exp_annotations:
              summary: "orders_sub of shop has reproduced trouble: halts"
              description: "schemalag check names the cause, and schemalag repair the steps."
      - eval_time: 2m
        alertname: SchemalagTroubleReproduced
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: critical, impact: halts}
            exp_annotations:
              summary: "orders_sub of shop has reproduced trouble: halts"
              description: "schemalag check names the cause, and schemalag repair the steps."

  - name: a prediction waits out a deploy, and one for some values does not fire
    interval: 1m
    input_series:
      - series: 'schemalag_findings{job="schemalag", instance="a", pair="shop", link="orders_sub", impact="halts", status="predicted", when="any_write"}'
        values: 1x3 0 1x10
      - series: 'schemalag_findings{job="schemalag", instance="a", pair="shop", link="orders_sub", impact="diverges", status="predicted", when="some_values"}'
        values: 1x15
    alert_rule_test:
      - {eval_time: 6m, alertname: SchemalagTroublePredicted, exp_alerts: []}
      - eval_time: 10m
        alertname: SchemalagTroublePredicted
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: warning, impact: halts}
            exp_annotations:
              summary: "The next write to a table of orders_sub of shop is trouble: halts"
              description: "schemalag check names the table, and schemalag repair the steps."
      - {eval_time: 10m, alertname: SchemalagTroubleReproduced, exp_alerts: []}

  - name: a lag of over a day
    interval: 1m
    input_series:
      - series: 'schemalag_schema_lag_seconds{job="schemalag", instance="a", pair="shop", link="orders_sub"}'
        values: 86400+60x2
    alert_rule_test:
      - {eval_time: 0m, alertname: SchemalagLagOld, exp_alerts: []}
      - eval_time: 1m
        alertname: SchemalagLagOld
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: info}
            exp_annotations:
              summary: "orders_sub of shop has had a harmful difference for over a day"
              description: "Repair it, or accept it with schemalag ack."

  - name: a link that is not checked, and later one with an open finding
    interval: 1m
    input_series:
      - series: 'schemalag_link_checked{job="schemalag", instance="a", pair="shop", link="orders_sub"}'
        values: 0x6 1x10
      - series: 'schemalag_link_verdict{job="schemalag", instance="a", pair="shop", link="orders_sub", verdict="open"}'
        values: 1x6 0 1x9
    alert_rule_test:
      - {eval_time: 4m, alertname: SchemalagLinkUnknown, exp_alerts: []}
      - eval_time: 5m
        alertname: SchemalagLinkUnknown
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: warning}
            exp_annotations:
              summary: "It is not known whether orders_sub of shop is well"
              description: "A side cannot be read, or evidence is missing. schemalag check says which."
      - {eval_time: 7m, alertname: SchemalagLinkUnknown, exp_alerts: []}
      - eval_time: 13m
        alertname: SchemalagLinkUnknown
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: warning}
            exp_annotations:
              summary: "It is not known whether orders_sub of shop is well"
              description: "A side cannot be read, or evidence is missing. schemalag check says which."

  - name: a stopped subscription, whatever stops it
    interval: 1m
    input_series:
      - series: 'schemalag_subscription_state{job="schemalag", instance="a", pair="shop", link="orders_sub", state="halted"}'
        values: 1x9 0x10
      - series: 'schemalag_subscription_state{job="schemalag", instance="a", pair="shop", link="orders_sub", state="disabled"}'
        values: 0x9 1x6 0x3
      - series: 'schemalag_subscription_state{job="schemalag", instance="a", pair="shop", link="orders_sub", state="idle"}'
        values: 0x16 1x3
    alert_rule_test:
      - {eval_time: 14m, alertname: SchemalagSubscriptionStopped, exp_alerts: []}
      - eval_time: 15m
        alertname: SchemalagSubscriptionStopped
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: warning}
            exp_annotations:
              summary: "orders_sub of shop applies nothing"
              description: "schemalag backlog shows what waits. An ack does not silence this alert."
      - {eval_time: 17m, alertname: SchemalagSubscriptionStopped, exp_alerts: []}

  - name: errors that go on, and not a single one
    interval: 1m
    input_series:
      - series: 'schemalag_apply_errors_total{job="schemalag", instance="a", pair="shop", link="orders_sub"}'
        values: 0 1x19 13+12x20
    alert_rule_test:
      - {eval_time: 17m, alertname: SchemalagApplyErrors, exp_alerts: []}
      - eval_time: 37m
        alertname: SchemalagApplyErrors
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: warning}
            exp_annotations:
              summary: "The apply worker of orders_sub of shop keeps failing"
              description: "The subscriber's log has the errors."

  - name: retained WAL, by itself and against its limit
    interval: 1m
    input_series:
      - series: 'schemalag_retained_wal_bytes{job="schemalag", instance="a", pair="shop", link="orders_sub", slot="subscription"}'
        values: 1073741824x9 19327352832x20
      - series: 'schemalag_retained_wal_bytes{job="schemalag", instance="a", pair="shop", link="orders_sub", slot="watcher"}'
        values: 1024x30
      - series: 'schemalag_retained_wal_limit_bytes{job="schemalag", instance="a", pair="shop", link="orders_sub"}'
        values: 21474836480x30
    alert_rule_test:
      - {eval_time: 14m, alertname: SchemalagSlotNearLimit, exp_alerts: []}
      - eval_time: 15m
        alertname: SchemalagSlotNearLimit
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: critical}
            exp_annotations:
              summary: "The slot of orders_sub of shop is at 90% of max_slot_wal_keep_size"
              description: "Past that it is lost, and the subscription has to copy its tables again."
      - {eval_time: 24m, alertname: SchemalagRetainedWALHigh, exp_alerts: []}
      - eval_time: 25m
        alertname: SchemalagRetainedWALHigh
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, link: orders_sub, severity: warning, slot: subscription}
            exp_annotations:
              summary: "The subscription's slot for orders_sub of shop retains 18GiB of WAL"
              description: "It fills the publisher's disk."

  - name: one daemon is down, and then both
    interval: 1m
    input_series:
      - series: 'up{job="schemalag", instance="a"}'
        values: 0x20
      - series: 'up{job="schemalag", instance="b"}'
        values: 1x9 0x10
    alert_rule_test:
      - {eval_time: 4m, alertname: SchemalagDown, exp_alerts: []}
      - eval_time: 5m
        alertname: SchemalagDown
        exp_alerts:
          - exp_labels: {job: schemalag, instance: a, severity: warning}
            exp_annotations:
              summary: "The daemon at a cannot be scraped"
      - {eval_time: 14m, alertname: SchemalagAbsent, exp_alerts: []}
      - eval_time: 15m
        alertname: SchemalagAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No daemon can be scraped, so drift may go unseen"

  - name: two daemons divide the pairs, and then one lets go of its own
    interval: 1m
    input_series:
      - series: 'schemalag_pairs_configured{job="schemalag", instance="a"}'
        values: 5x20
      - series: 'schemalag_pairs_configured{job="schemalag", instance="b"}'
        values: 5x20
      - series: 'schemalag_pairs_watched{job="schemalag", instance="a"}'
        values: 3x20
      - series: 'schemalag_pairs_watched{job="schemalag", instance="b"}'
        values: 2x9 0x10
    alert_rule_test:
      - {eval_time: 9m, alertname: SchemalagPairsUnwatched, exp_alerts: []}
      - eval_time: 15m
        alertname: SchemalagPairsUnwatched
        exp_alerts:
          - exp_labels: {job: schemalag, severity: critical}
            exp_annotations:
              summary: "Pairs that no daemon watches: 2"

  - name: checks that have ceased
    interval: 1m
    input_series:
      - series: 'schemalag_last_success_timestamp_seconds{job="schemalag", instance="a", pair="shop"}'
        values: 0+60x10 600x20
    alert_rule_test:
      - {eval_time: 25m, alertname: SchemalagChecksStale, exp_alerts: []}
      - eval_time: 26m
        alertname: SchemalagChecksStale
        exp_alerts:
          - exp_labels: {job: schemalag, pair: shop, severity: critical}
            exp_annotations:
              summary: "shop has not been checked for over 15 minutes"

  - name: a full state disk
    interval: 1m
    input_series:
      - series: 'schemalag_state_usable{job="schemalag", instance="a"}'
        values: 1 0x10
    alert_rule_test:
      - {eval_time: 5m, alertname: SchemalagStateUnusable, exp_alerts: []}
      - eval_time: 6m
        alertname: SchemalagStateUnusable
        exp_alerts:
          - exp_labels: {job: schemalag, instance: a, severity: critical}
            exp_annotations:
              summary: "The daemon at a cannot use its state, so its own alerts wait"

  - name: a notifier that fails, and not one that gets through on a retry
    interval: 1m
    input_series:
      - series: 'schemalag_notification_failures_total{job="schemalag", instance="a", notifier="slack"}'
        values: 0+1x20
      - series: 'schemalag_notifications_sent_total{job="schemalag", instance="a", notifier="slack"}'
        values: 4x20
      - series: 'schemalag_notification_failures_total{job="schemalag", instance="a", notifier="webhook"}'
        values: 0+1x20
      - series: 'schemalag_notifications_sent_total{job="schemalag", instance="a", notifier="webhook"}'
        values: 0+1x20
    alert_rule_test:
      - {eval_time: 10m, alertname: SchemalagNotificationsFailing, exp_alerts: []}
      - eval_time: 11m
        alertname: SchemalagNotificationsFailing
        exp_alerts:
          - exp_labels: {job: schemalag, instance: a, notifier: slack, severity: warning}
            exp_annotations:
              summary: "The daemon at a cannot deliver to slack"
