"""One action on a table of some copies of lineitem, which differ in their keys.

tenfold.py starts it. It imports nothing large but pyarrow, so the memory it reports is Parka's.
"""

import json
import statistics
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import workload
from engines import parka_python
from engines.streaming import count_rows, stream_of
from services import timed_on_idle_disk
from workload import KEY, ORDERING, SCATTERED

KEYS_PER_COPY = 10**10
SCANS = 5
LATEST = 1000  # an ordering value above those of the batches


def _copied(source, copies, change=lambda batch: batch):
    def batches():
        for copy in range(copies):
            for batch in map(change, stream_of(source)):
                yield _with(batch, KEY, pc.add(batch[KEY], copy * KEYS_PER_COPY))

    return pa.RecordBatchReader.from_batches(stream_of(source).schema, batches())


def _with(batch, name, values):
    return batch.set_column(batch.schema.get_field_index(name), batch.schema.field(name), values)


def _changed_half(batch):
    half = batch.filter(pc.equal(pc.bit_wise_and(batch[KEY], 1), 0))
    return _with(half, ORDERING, pc.add(half[ORDERING], LATEST))


def _totals(table):
    sums = [0, 0]
    for batch in table.scan([ORDERING]).to_batches():
        sums = [sums[0] + batch.num_rows, sums[1] + pc.sum(batch[ORDERING]).as_py()]
    return sums


def _act(action, engine, inputs, copies):
    initial = workload.initial_file(inputs)
    if action == "load":
        engine.create(stream_of(initial).schema).bulk_insert(_copied(initial, copies))
    elif action == "upserts":
        for run in range(workload.RUNS):
            engine.table.upsert(_copied(workload.batch_file(inputs, SCATTERED, run), copies))
    elif action.startswith("scan"):
        count_rows(engine.reader())
    elif action.startswith("compaction"):
        engine.table.compact()
    elif action == "upsert of half":
        engine.table.upsert(_copied(initial, copies, _changed_half))
    else:
        return _totals(engine.table)
    return None


def main(action, path, inputs, copies):
    engine = parka_python.Contestant(Path(path), "mor")
    runs = [
        timed_on_idle_disk(_act, action, engine, Path(inputs), int(copies))
        for _ in range(SCANS if action == "scan" else 1)
    ]
    seconds, result = statistics.median(run[0] for run in runs), runs[0][1]
    peak = engine.peak_memory_bytes()
    print(json.dumps({"seconds": seconds, "peak_bytes": peak, "result": result}))


if __name__ == "__main__":
    main(*sys.argv[1:])
