"""The merge-on-read table once and ten times over, with each action in a process of its own.

Its data segment is capped, which Parka notices as it does a container's limit.
"""

import json
import resource
import subprocess
import sys
from pathlib import Path

import data
from services import Outcome

COPIES = 10
MEMORY_LIMIT_BYTES = 10**9
SCALING = ["load", "scan", "compaction"]
HALF = "upsert of half"
ACTIONS = [
    "load",
    "upserts",
    "scan",
    "compaction",
    HALF,
    "scan after half",
    "compaction after half",
]


def run(setting):
    inputs = data.prepare(setting.scale)
    small, large = (_history(setting.scratch / str(n), inputs, n) for n in [1, COPIES])
    figures, targets = {}, []
    for action in ACTIONS:
        figures[f"{action}, seconds once"] = small[action]["seconds"]
        figures[f"{action}, seconds tenfold"] = large[action]["seconds"]
        figures[f"{action}, peak MB tenfold"] = large[action]["peak_bytes"] / 1e6
        if action in SCALING:
            growth = large[action]["seconds"] / small[action]["seconds"]
            targets.append((f"{action}, tenfold divided by once", growth, COPIES + 1))
        share = large[action]["peak_bytes"] / MEMORY_LIMIT_BYTES
        targets.append((f"{action}, memory divided by 1 GB", share, 1))
    totals = [COPIES * total for total in small["totals"]["result"]]
    return Outcome(figures, targets, large["totals"]["result"] == totals and all(totals))


def _cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


def _history(path, inputs, copies):
    def act(action):
        print(f"{copies} times: {action}", file=sys.stderr)
        arguments = map(str, [action, path, inputs, copies])
        return json.loads(
            subprocess.check_output(
                [sys.executable, "-m", "workloads.tenfold_actions", *arguments],
                cwd=Path(__file__).parents[1],
                preexec_fn=_cap_memory,
            )
        )

    return {action: act(action) for action in [*ACTIONS, "totals"]}
