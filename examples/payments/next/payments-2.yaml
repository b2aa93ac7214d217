apiVersion: v3.1.0
kind: DataContract
id: payments
version: 2.0.0
status: active
team:
  name: payments
  members: [{username: payments-team, role: owner}]
support: [{channel: "#payments", tool: slack}]
customProperties:
  - {property: historicalRows, value: Rows of this version hold whole dollars.}
schema:
  - name: payments
    physicalName: public.payments
    quality: [{metric: rowCount, mustBeGreaterThan: 0}]
    properties:
      - {name: id, logicalType: integer, physicalType: bigint, primaryKey: true}

      - name: amount
        logicalType: integer
        physicalType: bigint
        description: The sum that the customer was charged, fees included.
        quality: [{metric: nullValues, mustBe: 0}]
        customProperties:
          - {property: currency, value: USD}
          - {property: scale, value: 0}
          - {property: lifecycleEvent, value: authorisation}
          - {property: nullMeans, value: A fault. Every payment has an amount.}
          - {property: writer, value: round(dollars)}
          - {property: reader, value: amount >= 1000}
          - property: examples
            value:
              - {name: a thousand dollars, input: {dollars: 1000}, stored: 1000, expect: true}
              - {name: a dollar less, input: {dollars: 999}, stored: 999, expect: false}

      - name: status
        logicalType: string
        physicalType: text
        required: true
        description: How far the money has come. Only "complete" lets goods leave.
        quality:
          - {metric: invalidValues, arguments: {validValues: [pending, complete, failed]}, mustBe: 0}
        customProperties:
          - {property: unit, value: none}
          - {property: lifecycleEvent, value: settlement}
          - {property: nullMeans, value: Never NULL.}
          - {property: owner, value: treasury}
          - {property: slackChannel, value: "#treasury"}
          - {property: writer, value: stored_status(stage)}
          - {property: readerView, value: public.payment_decisions.may_ship}
          - property: examples
            value:
              - {name: settled, input: {stage: settled}, stored: complete, expect: true}
              - {name: only authorised, input: {stage: authorised}, stored: pending, expect: false}

      - name: event
        logicalType: object
        physicalType: jsonb
        required: true
        description: The order event that asked for the payment.
        properties:
          - {name: version, logicalType: integer, required: true}
          - {name: total_cents, logicalType: integer, required: true}
        customProperties:
          - property: mapper
            value: [{column: total_cents, key: total_cents}]

      - name: total_cents
        logicalType: integer
        physicalType: bigint
        description: The order's total. The column keeps this name whatever the event calls it.
