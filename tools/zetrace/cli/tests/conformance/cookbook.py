"""Runs the queries of docs/sql.md, and holds each answer to zetrace's own. Usage: cookbook.py ENGINE DOC ZETRACE TRACE TABLES"""

import json
import re
import subprocess
import sys

engine, doc, zetrace, trace, tables = sys.argv[1:]
TABLES = ("calls", "work", "marks")

if engine == "duckdb":
    import duckdb

    for table in TABLES:
        duckdb.read_parquet(f"{tables}/{table}/*.parquet").create_view(table)
    run = lambda query: duckdb.sql(query).fetchall()
else:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    spark = builder.config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1").getOrCreate()
    for table in TABLES:
        spark.read.parquet(f"{tables}/{table}").createOrReplaceTempView(table)
    run = lambda query: spark.sql(query).collect()


def summary(table, columns, *options):
    printed = subprocess.run([zetrace, "summary", "--format", "json", trace, *options], capture_output=True, check=True)
    return [tuple(row[column] for column in columns.split()) for row in json.loads(printed.stdout)[table]]


third_steps = []
for (rank,) in summary("kernels", "rank", "--by", "rank"):
    window = ["--rank", str(rank), "--from", "step#3", "--to", "step#3"]
    third_steps += [(rank, *row) for row in summary("kernels", "kernel launches total_ns", *window)]

expected = [
    summary("kernels", "kernel launches total_ns max_ns"),
    summary("waits", "waited_for count total_ns"),
    summary("kernels", "kernel least_rank least_ns most_rank most_ns"),
    third_steps,
    summary("failures", "function result failed"),
]
with open(doc) as text:
    queries = re.findall(r"```sql\n(SELECT.*?|WITH.*?);\n```", text.read(), re.DOTALL)
for query, answer in zip(queries, expected, strict=True):
    rows = sorted(map(tuple, run(query)))
    assert answer and rows == sorted(answer), (query, rows, answer)
