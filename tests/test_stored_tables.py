"""Tables that earlier releases wrote keep opening, whole.

`python tests/test_stored_tables.py` adds the installed release's tables to tests/stored. An archive
that is there must never be written again. Run it under `faketime 2024-06-01`, so that the tables
take another commit on a machine whose clock is behind.
"""

import shutil
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

import parka

STORED = Path(__file__).with_name("stored")
KINDS = [(table_type, version) for table_type in ["cow", "mor"] for version in [6, 8, 9]]


def row(key, ts, **more):
    city = "são paulo/sp" if key % 2 else "oslo"
    values = {"price": Decimal(key) + Decimal("0.25"), "day": date(2024, 1, ts), "tags": [ts, None]}
    return {"id": key, "ts": ts, "city": city, **values, **more}


# The rows after each commit of write_history.
HISTORY = [
    [row(1, 1), row(2, 1), row(3, 1)],
    [row(1, 2), row(2, 1), row(3, 1), row(4, 2)],
    [row(1, 2), row(2, 1), row(4, 2)],
    [row(1, 2), row(6, 3)],
    [row(1, 4, note="new"), row(6, 3, note=None)],
]


def write_history(path, table_type, version):
    spec = {"key": "id", "ordering": "ts", "partition_by": "city", "table_version": version}
    options = {"hoodie.parquet.small.file.limit": 0}
    parka.write(path, HISTORY[0], type=table_type, options=options, **spec)
    table = parka.Table(path)
    table.upsert([row(1, 2), row(4, 2)])
    table.delete(where="id = 3")
    table.overwrite([row(6, 3)], partitions=True)
    table.upsert([row(1, 4, note="new")])


@pytest.mark.parametrize(("table_type", "version"), KINDS)
@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_stored_table_gives_every_commit_and_takes_another(
    tmp_path, release, table_type, version
):
    shutil.unpack_archive(STORED / f"{release}.zip", tmp_path)
    table = parka.Table(tmp_path / f"{table_type}_v{version}")
    for commit, rows in zip(table.timeline(), HISTORY, strict=True):
        assert table.scan(as_of=commit).to_arrow().sort_by("id").to_pylist() == rows
    commit = table.upsert([row(1, 5, note=None), row(8, 5, note=None)])
    assert (commit.inserted, commit.updated) == (1, 1)
    assert len({file.file_id for file in table.files()}) == 3, "a stored option was lost"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for table_type, version in KINDS:
            write_history(Path(folder, f"{table_type}_v{version}"), table_type, version)
        shutil.make_archive(STORED / parka.__version__, "zip", folder)
