"""Parka on Spark, Parka on Ray and Hudi on Spark each load and upsert a merge-on-read table.

Each has one session on every core. It first loads and upserts a table of a quarter the size, which
warms it up and gives the driver's peak memory at that size. Then one load and three scattered
upserts are timed, reading the Parquet input included.
"""

import shutil
import sys
from statistics import median

import duckdb
import pyarrow.parquet as pq

import data
import parka
import workload
from distributed import in_process
from engines import spark_hudi
from services import Outcome
from support.releases import cached_packages, java_home
from support.spark import PRIVATE_NETWORK
from workload import KEY, ORDERING, SCATTERED

OURS = ["Parka on Spark", "Parka on Ray"]
# What a computed frame costs, which Spark must turn into Arrow row by row. It has no target.
FROM_THE_JVM = "Parka on Spark, rows from the JVM"
THEIRS = "Hudi on Spark"
PYSPARK = "pyspark==4.1.4"
UPSERTS = 3
TIME_RATIO_MAX = 1 / 3
# Four times the rows, and so no more than the allocator's noise.
MEMORY_RATIO_MAX = 1.1


def run(setting):
    small, full = data.prepare(setting.scale / 4), data.prepare(setting.scale)
    rounds = [_files(small, 1), _files(full, UPSERTS)]
    counts = [pq.read_metadata(files[0]).num_rows for files in rounds]
    expected = _fingerprint_after(rounds[-1], full, setting.scratch)
    figures, targets, checks, seconds = {}, [], [], {}
    for name in [*OURS, FROM_THE_JVM, *([THEIRS] if setting.with_hudi else [])]:
        print(f"  {name}", file=sys.stderr)
        scratch = setting.scratch / "session"
        scratch.mkdir()
        warm_up, timed = _run_session(name, rounds, scratch)
        load, *upserts = timed["seconds"]
        seconds[name] = {"load": load, "scattered upsert": median(upserts)}
        figures |= {f"{step}, {name}, seconds": value for step, value in seconds[name].items()}
        table = parka.Table(timed["table"])
        figures[f"files, {name}"] = len(table.files())
        table.export(scratch / "rows")
        checks.append(data.fingerprint(scratch / "rows", full) == expected)
        shutil.rmtree(scratch)
        if name in OURS:
            peaks = [warm_up["peak_memory_bytes"], timed["peak_memory_bytes"]]
            for count, peak in zip(counts, peaks, strict=True):
                figures[f"driver's peak MB, {name}, {count:,} rows"] = peak / 1e6
            what = f"{name}: the driver's peak memory, divided by that for a quarter of the rows"
            targets.append((what, peaks[1] / peaks[0], MEMORY_RATIO_MAX))
    for step, theirs in seconds.get(THEIRS, {}).items():
        for name in OURS:
            what = f"{name}: the time of the {step}, divided by Hudi's"
            targets.append((what, seconds[name][step] / theirs, TIME_RATIO_MAX))
    return Outcome(figures, targets, all(checks))


def _files(inputs, upserts):
    batches = (workload.batch_file(inputs, SCATTERED, number) for number in range(upserts))
    return [workload.initial_file(inputs), *batches]


def _fingerprint_after(files, inputs, scratch):
    """Of the rows that the load and the batches must leave, as DuckDB works them out."""
    initial, *batches = map(str, files)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.read_parquet(initial).create_view("initial")
        connection.read_parquet(batches).create_view("batches")
        connection.sql(
            f"select * from initial anti join batches using ({KEY}) union all select * from batches"
            f" qualify row_number() over (partition by {KEY} order by {ORDERING} desc) = 1"
        ).write_parquet(str(scratch / "expected.parquet"))
    return data.fingerprint(scratch / "expected.parquet", inputs)


def _run_session(name, rounds, scratch):
    """In a network that holds only loopback, which Ray needs: see tests/ray_data/cluster.py."""
    job = {"engine": name, "rounds": rounds, "scratch": scratch}
    environment = {"PARKA_PRIVATE_NETWORK": "1"}
    if name.startswith("Parka on Spark"):
        job["packages"] = [cached_packages(PYSPARK)]
        environment |= {
            "JAVA_HOME": str(java_home()),
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_HOME": str(job["packages"][0] / "pyspark"),
            "SPARK_LOCAL_DIRS": str(scratch),
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "SPARK_LOCAL_IP": "127.0.0.1",
        }
    elif name == THEIRS:
        spark_hudi.RELEASE.fetch_spark()
        spark_hudi.RELEASE.fetch_bundle()
    return in_process("session", job, PRIVATE_NETWORK, environment)
