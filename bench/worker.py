"""Runs steps for one engine in a process of its own. main.py starts it.

It imports nothing large, so the memory that it reports is the engine's.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

import workload


def timed(engine, step, run, data):
    """The seconds that one command takes. Python's imports are outside them."""
    if step in workload.BATCH_KINDS:
        command, arguments = engine.upsert, [workload.batch_file(data, step, run)]
    elif step == workload.SCAN:
        command, arguments = engine.scan, []
    else:
        command = engine.load if step == workload.LOAD else engine.load_by_upsert
        arguments = [workload.initial_file(data)]
        engine.drop()
    os.sync()  # so that no engine waits for the disk to take another's files
    start = time.perf_counter()
    command(*arguments)
    return time.perf_counter() - start


def measure(engine, step, data):
    warm_up = timed(engine, step, 0, data)
    result = {"warm_up_seconds": warm_up, "peak_memory_bytes": engine.peak_memory_bytes()}
    result["seconds"] = [timed(engine, step, run, data) for run in range(1, workload.RUNS)]
    result["table_bytes"] = sum(f.stat().st_size for f in engine.path.rglob("*") if f.is_file())
    return result


def main(job):
    data = Path(job["data"])
    contestant = importlib.import_module(f"engines.{job['module']}").Contestant
    results = {}
    with contestant(Path(job["table"]), job["table_type"]) as engine:
        for step in job["steps"]:
            if step == workload.LOAD_FINAL_ROWS:
                engine.drop()
                engine.load(workload.final_file(data))
            elif step == workload.EXPORT:
                engine.export(job["export"])
            else:
                results[step] = measure(engine, step, data)
    print(json.dumps(results))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
