"""TPC-H lineitem, twelve batches of changes to it, and the rows that they must leave."""

import itertools
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import workload
from support.releases import cached
from workload import KEY, ORDERING, PARTITION

# Part of the cache's folder name. Raise it when the data changes.
REVISION = 1

BATCH_ROWS_AT_SCALE_1 = 60_000
TINY_BATCH_ROWS = 100
UPDATE_SHARE = 0.8
RECENT_SHARE = 0.02
ROW_GROUP_ROWS = 131_072


def prepare(scale):
    """The folder of input files for a scale, generated on first use."""
    return cached(f"lineitem-{scale:g}-r{REVISION}", lambda folder: _generate(folder, scale))


def fingerprint(parquet, data):
    """The row count and an order-free checksum of a Parquet file or folder."""
    files = f"{parquet}/**/*.parquet" if parquet.is_dir() else str(parquet)
    columns = ", ".join(
        f"{name}::varchar" for name in pq.read_schema(workload.initial_file(data)).names
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        query = f"select count(*), sum(hash({columns})) from read_parquet(?)"
        return connection.execute(query, [files]).fetchone()


def _generate(folder, scale):
    rows = _lineitem(folder / "tpch", scale)
    pq.write_table(rows, workload.initial_file(folder), row_group_size=ROW_GROUP_ROWS)

    rng = np.random.default_rng(1)
    large = round(BATCH_ROWS_AT_SCALE_1 * scale)
    shapes = {
        "scattered": (rows, large),
        "recent": (rows.slice(round(rows.num_rows * (1 - RECENT_SHARE))), large),
        "tiny": (rows, TINY_BATCH_ROWS),
    }
    next_key = pc.max(rows[KEY]).as_py() + 1
    batches = []
    for kind, run in itertools.product(workload.BATCH_KINDS, range(workload.RUNS)):
        batch = _batch(rng, *shapes[kind], ordering=len(batches) + 1, next_key=next_key)
        pq.write_table(batch, workload.batch_file(folder, kind, run))
        next_key += batch.num_rows
        batches.append(batch)

    latest = rows.slice(0, 0)
    for batch in batches:
        latest = _upserted(latest, batch)
    final = _upserted(rows, latest).sort_by(KEY)
    pq.write_table(final, workload.final_file(folder), row_group_size=ROW_GROUP_ROWS)


def _lineitem(scratch, scale):
    """In key order, which is the order that the generator gives."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    arguments = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={scratch}"]
    subprocess.run([generator, "parquet", *arguments], check=True)
    rows = pq.read_table(scratch / "lineitem.parquet")
    shutil.rmtree(scratch)

    columns = {
        name: column.cast(pa.string()) if column.type == pa.string_view() else column
        for name, column in zip(rows.column_names, rows.columns, strict=True)
    }
    columns[KEY] = pc.add(pc.multiply(rows["l_orderkey"], 8), rows["l_linenumber"])
    columns[ORDERING] = np.zeros(rows.num_rows, np.int64)
    columns[PARTITION] = pc.year(rows["l_shipdate"]).cast(pa.int32())
    return pa.table(columns).combine_chunks()


def _batch(rng, candidates, size, ordering, next_key):
    """Rows drawn from `candidates` with a new quantity and price. A fifth get new keys."""
    rows = candidates.take(rng.choice(candidates.num_rows, size, replace=False))
    updates = round(size * UPDATE_SHARE)
    keys = rows[KEY].to_numpy().copy()
    keys[updates:] = np.arange(next_key, next_key + size - updates)
    changes = {
        KEY: pa.array(keys),
        ORDERING: pa.array(np.full(size, ordering)),
        "l_quantity": pc.add(rows["l_quantity"], Decimal(ordering)),
        "l_extendedprice": pc.add(rows["l_extendedprice"], Decimal(ordering)),
    }
    for name, values in changes.items():
        field = rows.schema.field(name)
        rows = rows.set_column(rows.schema.get_field_index(name), field, values.cast(field.type))
    return rows.take(rng.permutation(size))


def _upserted(rows, newer):
    return pa.concat_tables([rows.filter(pc.invert(pc.is_in(rows[KEY], newer[KEY]))), newer])
