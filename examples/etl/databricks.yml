# A bundle that needs only Python. From the root of the repository:
#
#   go run ./examples/dagrun run examples/etl
bundle:
  name: etl

include:
  - resources/*.yml

variables:
  max_rejects:
    description: The maximum number of rejected orders with which the report is published.
    default: 2

targets:
  dev:
    default: true
  strict:
    variables:
      max_rejects: 0
