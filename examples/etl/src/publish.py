# Databricks notebook source
# MAGIC %md
# MAGIC Writes the report, with a line from each iteration of the loop.

# COMMAND ----------

import csv
from pathlib import Path

lines = dbutils.jobs.taskValues.get(taskKey="total", key="line")
report = Path(dbutils.widgets.get("out"), "report.csv")
with report.open("w", newline="") as f:
    csv.writer(f, lineterminator="\n").writerows([["region", "total"], *lines])

print(report.read_text(), end="")
