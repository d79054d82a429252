"""Sets the task value row_count. Arguments: MODE, which is succeed, fail or hang."""

import json
import os
import sys
import time

mode = sys.argv[1]
if mode == "fail":
    sys.exit("connection refused")
if mode == "hang":
    time.sleep(60)

with open(os.environ["DAGRUN_VALUES"], "a") as values:
    json.dump({"row_count": 3}, values)
