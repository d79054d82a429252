# The scripted attempts of a simulation. From the root of the repository:
#
#   go run ./examples/dagrun simulate examples/etl --script examples/etl/script.yml
extract:
  - {result: fail, seconds: 20, error: connection refused}
  - {seconds: 45, values: {regions: [north, south, west], rejects: 1}}
total:
  - {seconds: 10}
