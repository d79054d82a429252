"""Adds a converted amount to each order. Arguments: OUT RATE."""

import json
import sys
from decimal import Decimal
from pathlib import Path

orders_path = Path(sys.argv[1], "orders.json")
rate = Decimal(sys.argv[2])
orders = json.loads(orders_path.read_text())
for order in orders:
    order["converted"] = str(round(Decimal(order["amount"]) * rate, 2))
orders_path.write_text(json.dumps(orders))
