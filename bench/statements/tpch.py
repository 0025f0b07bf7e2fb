"""TPC-H queries 1 and 6 on a merge-on-read table with logs, and in DuckDB on plain Parquet."""

import itertools
import math
from statistics import median

import duckdb

import data
import parka
import workload
from engines import parka_python
from services import Outcome, timed

ROUNDS = 9
QUERIES = {
    "query 1": """
        select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
          sum(l_extendedprice * (1 - l_discount)),
          sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
          avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        from lineitem where l_shipdate <= date '1998-12-01' - interval '90' day
        group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus""",
    "query 6": """
        select sum(l_extendedprice * l_discount) from lineitem
        where l_shipdate >= date '1994-01-01' and l_shipdate < date '1994-01-01' + interval '1' year
          and l_discount between 0.06 - 0.01 and 0.06 + 0.01 and l_quantity < 24""",
}


def run(setting):
    inputs = data.prepare(setting.scale)
    writer = parka_python.Contestant(setting.scratch / "lineitem", "mor")
    writer.load(workload.initial_file(inputs))
    for kind, number in itertools.product(workload.BATCH_KINDS, range(workload.RUNS)):
        writer.upsert(workload.batch_file(inputs, kind, number))
    figures, targets, checks = {}, [], []
    with (
        parka.connect(setting.scratch) as ours,
        duckdb.connect(config={"autoinstall_known_extensions": False}) as theirs,
    ):
        # The same rows, as DuckDB itself writes them.
        plain = str(setting.scratch / "plain.parquet")
        theirs.read_parquet(str(workload.final_file(inputs))).to_parquet(plain)
        theirs.read_parquet(plain).create_view("lineitem")
        for name, query in QUERIES.items():
            rounds = [
                [timed(_rows, engine, query) for engine in (ours, theirs)]
                for _ in range(ROUNDS + 1)
            ]
            a, b = (
                median(seconds for seconds, _ in runs[1:]) for runs in zip(*rounds, strict=True)
            )
            figures |= {f"{name}, Parka, seconds": a, f"{name}, DuckDB, seconds": b}
            targets.append((f"{name}, Parka divided by DuckDB", a / b, 1.5))
            checks += map(_agree, *(itertools.chain(*rows) for _, rows in rounds[0]))
    return Outcome(figures, targets, bool(checks) and all(checks))


def _rows(engine, query):
    return engine.sql(query).fetchall()


def _agree(ours, theirs):
    """DuckDB's averages are doubles, and Spark's have six decimal places."""
    return math.isclose(ours, theirs, abs_tol=1e-6) if isinstance(theirs, float) else ours == theirs
