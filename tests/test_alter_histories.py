"""Random histories of ALTERs, writes and services, against a model that rewrites its rows."""

import random

import pytest

from support.altered_history import History

ALWAYS_LOG = {"hoodie.parquet.small.file.limit": 0}
VARIANTS = {
    "plain": {"parka.row.group.rows": 2},
    "logs": ALWAYS_LOG,
    "parquet_logs": {**ALWAYS_LOG, "hoodie.logfile.data.block.format": "parquet"},
    "orc": {"hoodie.table.base.file.format": "ORC", "hoodie.index.type": "RECORD_INDEX"},
}


def run(path, seed, table_type, version, variant, steps):
    history = History(path, seed, VARIANTS[variant], type=table_type, table_version=version)
    history.upsert()
    for _ in range(steps):
        history.step()
    history.table.maintain()
    history.check(history.root, history.rows)
    assert history.table.verify().findings == []


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_a_random_history_matches_the_model(tmp_path, table_type, version, variant):
    run(tmp_path, f"{table_type} {version} {variant}", table_type, version, variant, steps=40)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_many_random_histories_match_the_model(tmp_path, seed):
    rng = random.Random(seed)
    layout = rng.choice(["cow", "mor", "mor"]), rng.choice([6, 8, 9]), rng.choice([*VARIANTS])
    run(tmp_path, seed, *layout, steps=80)
