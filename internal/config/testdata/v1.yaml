version: 1

links:
  - name: shop
    publisher: postgres://monitor@db1/shop
    subscriber: postgres://monitor@db2/shop
    subscription: orders_sub
    exclude: ["*_tmp"]
  - name: warehouse
    publisher: host=db1 dbname=shop user=monitor
    subscriber_file: warehouse.dsn
    publications: [sales, stock]
    include: [sales.*, 'public."Café"']
    stream: off

exclude: [audit.*]
schedule: "*/5 * * * *"
grace: 2m
remind: 1d
state_dir: /var/lib/schemalag

rows:
  schedule: "30 3 * * *"
  triggered: off
  budget: 5m

contracts:
  files: [contracts]
  role: contracts

notify:
  slack:
    token_file: slack.token
    channel: "#alerts"
  webhook:
    url: https://events.example.com/schemalag
