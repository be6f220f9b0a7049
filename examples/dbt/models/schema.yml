models:
  - name: customer_accounts
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: account_id
        data_tests: [unique, not_null]

sources:
  - name: files
    tables:
      - name: billing
        config:
          external_location: "../etl/billing.csv"
