"""Copies the rejected orders to quarantine.json, and deletes any earlier report. Arguments: OUT."""

import json
import sys
from pathlib import Path

output_directory = Path(sys.argv[1])
rejects = (output_directory / "rejects.json").read_text()
(output_directory / "quarantine.json").write_text(rejects)
(output_directory / "report.csv").unlink(missing_ok=True)
for order in json.loads(rejects):
    print(f"order {order['order']} has the amount {order['amount']!r}")
