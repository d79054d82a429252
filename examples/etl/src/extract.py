"""Splits orders into valid and rejected. Arguments: CSV OUT ATTEMPT."""

import csv
import json
import os
import re
import sys
from pathlib import Path

csv_path = sys.argv[1]
output_directory = Path(sys.argv[2])
attempt_number = int(sys.argv[3])
if attempt_number == 1:
    sys.exit("the first attempt fails on purpose, to show a retry")

valid_orders = []
rejected_orders = []
with open(csv_path, newline="", encoding="utf-8-sig") as csv_file:
    for order in csv.DictReader(csv_file):
        if re.fullmatch(r"\d+(\.\d+)?", order["amount"]):
            valid_orders.append(order)
        else:
            rejected_orders.append(order)

output_directory.mkdir(parents=True, exist_ok=True)
(output_directory / "orders.json").write_text(json.dumps(valid_orders))
(output_directory / "rejects.json").write_text(json.dumps(rejected_orders))
print(f"kept {len(valid_orders)} orders, rejected {len(rejected_orders)}")

with open(os.environ["DAGRUN_VALUES"], "a") as values:
    regions = sorted({order["region"] for order in valid_orders})
    json.dump({"regions": regions, "rejects": len(rejected_orders)}, values)
