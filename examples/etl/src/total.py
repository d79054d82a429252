"""Sums the orders of one region. Arguments: OUT REGION."""

import json
import os
import sys
from decimal import Decimal
from pathlib import Path

orders = json.loads(Path(sys.argv[1], "orders.json").read_text())
region = sys.argv[2]
total = sum(Decimal(order.get("converted", order["amount"])) for order in orders if order["region"] == region)

with open(os.environ["DAGRUN_VALUES"], "a") as values:
    json.dump({"line": [region, str(total)]}, values)
