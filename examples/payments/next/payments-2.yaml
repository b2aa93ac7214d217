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
    properties:
      - name: amount
        logicalType: integer
        physicalType: bigint
        description: The sum that the customer was charged, fees included.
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
