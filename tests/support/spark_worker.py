"""The process that holds a Spark session. See spark.py, which starts it.

Each line on standard input is a JSON request, {"call": name, "arguments": {...}}, and is answered
by one line, {"result": ...} or {"error": text}.
"""

import json
import os
import sys

from pyspark.sql import SparkSession


class Worker:
    def __init__(self, settings):
        builder = SparkSession.builder
        for name, value in settings.items():
            builder = builder.config(name, value)
        self.spark = builder.getOrCreate()
        self.spark.sparkContext.setLogLevel("ERROR")

    def write(self, path, source, options):
        rows = self.spark.read.parquet(source)
        rows.write.format("hudi").options(**options).mode("append").save(path)

    def read(self, path, options, where, target):
        rows = self.spark.read.format("hudi").options(**options).load(path)
        if where:
            rows = rows.where(where)
        if target:
            rows.write.parquet(target)
        else:
            rows.write.format("noop").mode("overwrite").save()

    def sql(self, statement, views):
        for name, source in views.items():
            self.spark.read.parquet(source).createOrReplaceTempView(name)
        return [[str(value) for value in row] for row in self.spark.sql(statement).collect()]

    def java_pid(self):
        return self.spark.sparkContext._jvm.ProcessHandle.current().pid()


def main():
    # The JVM inherits standard output, so replies go through a private copy of it.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    worker = Worker(json.loads(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"result": getattr(worker, request["call"])(**request["arguments"])}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
