apiVersion: v3.1.0
kind: DataContract
id: payments
version: 1.0.0
status: active
team:
  name: payments
  members:
    - {username: payments-team, role: owner}
support:
  - {channel: "#payments", tool: slack}
customProperties:
  - {property: historicalRows, value: Rows of this version hold cents.}
  - property: retirement
    value:
      date: 2027-03-01
      consumers: [{name: risk, confirmed: false}]
      quietShadow: 7d
schema:
  - name: payments
    physicalName: public.payments
    customProperties:
      - {property: recentBy, value: created_at}
    quality:
      - {metric: rowCount, mustBeGreaterThan: 0}
    properties:
      - {name: id, logicalType: integer, physicalType: bigint, primaryKey: true}
      - name: amount
        logicalType: integer
        physicalType: bigint
        required: true
        description: The sum that was captured.
        logicalTypeOptions: {minimum: 0}
        customProperties:
          - {property: currency, value: USD}
          - {property: scale, value: 2}
          - {property: lifecycleEvent, value: capture}
          - {property: nullMeans, value: never NULL}
          - {property: writer, value: "round(dollars * 100)"}
          - {property: reader, value: "amount >= 10000"}
          - {property: readAs, value: numeric}
          - property: examples
            value:
              - {name: a hundred dollars, input: {dollars: 100}, stored: 10000, expect: true}
              - {name: just below, input: {dollars: 99.99}, expect: false}
      - name: status
        logicalType: string
        physicalType: text
        description: Whether the money has arrived.
        quality:
          - metric: invalidValues
            arguments: {validValues: [pending, complete]}
            mustBe: 0
        customProperties:
          - {property: lifecycleEvent, value: settlement}
          - {property: nullMeans, value: The processor has not answered yet.}
          - {property: owner, value: treasury}
          - {property: slackChannel, value: "#treasury"}
          - {property: readerView, value: reports.payments.may_ship}
          - property: examples
            value:
              - {name: settled, stored: complete, expect: true}
      - name: payload
        logicalType: object
        physicalType: jsonb
        properties:
          - {name: total_cents, logicalType: integer, required: true}
        customProperties:
          - property: mapper
            value:
              - {column: total_cents, key: total_cents}
              - {column: public.orders.note, sql: "payload #>> '{meta,note}'"}
