"""The workload's batches, by MERGE into one merge-on-read table and by upsert into its twin."""

import shutil
from statistics import median

import data
import parka
import workload
from engines import parka_python
from services import Outcome, timed_on_idle_disk
from workload import KEY


def run(setting):
    inputs = data.prepare(setting.scale)
    twin = parka_python.Contestant(setting.scratch / "twin", "mor")
    twin.load(workload.initial_file(inputs))
    shutil.copytree(twin.path, setting.scratch / "lineitem")
    figures, targets = {}, []
    with parka.connect(setting.scratch) as connection:

        def merge(file):
            connection.sql(
                f"""merge into lineitem t using parquet.`{file}` s on t.{KEY} = s.{KEY}
                when matched then update set * when not matched then insert *"""
            )

        for kind in workload.BATCH_KINDS:
            files = [workload.batch_file(inputs, kind, run) for run in range(workload.RUNS)]
            rounds = [
                [timed_on_idle_disk(write, file)[0] for write in (merge, twin.upsert)]
                for file in files
            ]
            a, b = (median(seconds[1:]) for seconds in zip(*rounds, strict=True))
            figures |= {f"{kind}, MERGE, seconds": a, f"{kind}, upsert, seconds": b}
            targets.append((f"{kind}, MERGE divided by upsert", a / b, 1.5))
    rows = setting.scratch / "rows"
    parka.Table(setting.scratch / "lineitem").export(rows)
    return Outcome(
        figures, targets, data.fingerprint(rows, inputs) == data.final_fingerprint(inputs)
    )
