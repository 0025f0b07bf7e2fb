"""The driver of one engine, in a process of its own. writes.py starts it.

Each engine is a context that yields `write(source, path, op)`. It imports only its own packages,
so the memory that this process reports is its driver's.
"""

import contextlib
import functools
import json
import sys
from pathlib import Path

from engines import HUDI_OPTIONS, peak_memory_of, spark_hudi
from ray_data.cluster import running_ray
from services import timed_on_idle_disk
from support.spark import SESSION
from workload import KEY, ORDERING, PARTITION

TABLE = {
    "key": KEY,
    "ordering": ORDERING,
    "partition_by": PARTITION,
    "type": "mor",
    "options": HUDI_OPTIONS,
}


@contextlib.contextmanager
def parka_on_spark(_scratch, reads_files=True):
    from pyspark.sql import SparkSession

    import parka.spark

    # Hudi's session, without Hudi's own classes and the serializer that it needs.
    of_hudi = ("spark.serializer", "spark.kryo", "spark.sql.extensions", "spark.sql.catalog")
    settings = {name: value for name, value in SESSION.items() if not name.startswith(of_hudi)}
    with SparkSession.builder.config(map=settings | spark_hudi.SETTINGS).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        table = TABLE | {"options": HUDI_OPTIONS | {"parka.direct.read": reads_files}}
        yield lambda source, path, op: parka.spark.write(
            spark.read.parquet(source), path, op=op, **table
        )


@contextlib.contextmanager
def parka_on_ray(_scratch):
    with running_ray(spark_hudi.CORES):
        import ray.data

        import parka.ray

        # Ray's newer reader starts processes for each call, so that no session would be warm.
        ray.data.DataContext.get_current().use_datasource_v2 = False
        yield lambda source, path, op: parka.ray.write(
            ray.data.read_parquet(source), path, op=op, **TABLE
        )


@contextlib.contextmanager
def hudi_on_spark(scratch):
    with spark_hudi.Contestant(scratch / "table", "mor") as hudi:

        def write(source, path, op):
            hudi.path = path
            (hudi.upsert if op == "upsert" else hudi.load)(source)

        yield write


ENGINES = {
    "Parka on Spark": parka_on_spark,
    "Parka on Spark, rows from the JVM": functools.partial(parka_on_spark, reads_files=False),
    "Parka on Ray": parka_on_ray,
    "Hudi on Spark": hudi_on_spark,
}


def main(job):
    scratch, results = Path(job["scratch"]), []
    with ENGINES[job["engine"]](scratch) as write:
        for number, (initial, *batches) in enumerate(job["rounds"]):
            table = str(scratch / f"table-{number}")
            steps = [(initial, "bulk_insert"), *((batch, "upsert") for batch in batches)]
            seconds = [timed_on_idle_disk(write, source, table, op)[0] for source, op in steps]
            peak = peak_memory_of("self")
            results.append({"table": table, "seconds": seconds, "peak_memory_bytes": peak})
    return results


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(main(json.loads(sys.argv[1]))))
