"""Random histories that mix ALTERs, partial updates, transactions and change data.

Two handles live through each history, and every call goes to one of them or to a fresh one.
"""

import copy
import random

import pyarrow as pa
import pytest

import parka
from support.altered_history import FIXED, History, edited
from support.changes import cdc_options

SMALL_FILES = "hoodie.parquet.small.file.limit"


class MixedHistory(History):
    def __init__(self, path, seed, options, **spec):
        self.handles = []
        super().__init__(path, seed, options, **spec)
        self.handles.append(parka.Table(path))
        self.changes = []  # instant, key, before and after, in the present columns
        self.committed = {}  # the rows of the last commit, in the present columns
        self.changes_at = {}

    @property
    def table(self):
        return self.rng.choice([*self.handles, None]) or parka.Table(self.handles[0].path)

    @table.setter
    def table(self, handle):
        self.handles.append(handle)

    def edit(self, path, edit):
        def anew(row):
            return edited(row, self.root, path, edit)

        super().edit(path, edit)
        self.committed = {key: anew(row) for key, row in self.committed.items()}
        self.changes = [(at, key, anew(old), anew(new)) for at, key, old, new in self.changes]

    def record(self, commit, written=None):
        """`written` are the keys of rows that may have kept their values."""
        super().record(commit)
        for key in sorted(self.rows.keys() | self.committed.keys()):
            old, new = self.committed.get(key), self.rows.get(key)
            if old != new or (new and key in (written or ())):
                self.changes.append((commit.instant, key, old, new))
        self.committed = dict(self.rows)
        self.changes_at[commit.instant] = list(self.changes)

    def some_columns(self):
        """Applies an update to the model. Gives its input, and the keys that it changes."""
        rng = self.rng
        self.clock += 1
        free = [column for column in self.root.children if column.name not in FIXED]
        columns = rng.sample(free, rng.randint(1, min(2, len(free))))
        has_ordering = rng.random() < 0.5
        rows, written = [], []
        for key in rng.sample(range(24), rng.randint(1, 10)):
            row = {column.name: self.value(column, key) for column in columns}
            row |= {"id": key, "part": f"p{key % 3}"}
            if has_ordering:
                row["ts"] = rng.choice([self.clock, self.clock, 0])
            rows.append(row)
            if key in self.rows and row.get("ts") != 0:
                self.rows[key] = self.rows[key] | row
                written.append(key)
        schema = pa.schema([self.schema.field(name) for name in rows[0]])
        return pa.Table.from_pylist(rows, schema), written

    def update(self):
        rows, written = self.some_columns()
        self.record(self.table.update(rows), written)

    def transact(self):
        """Moves on the ordering value of some rows, while another handle overtakes it."""
        table = self.table
        rivals = self.rng.choices([self.update, self.upsert, self.serve, self.next_alter], k=2)
        operation = self.rng.choice(["update", "upsert"])
        low = self.rng.randrange(20)

        def evaluate():
            rows = table.scan(filter=f"id between {low} and {low + 4}").to_arrow()
            if rivals:
                rivals.pop()()
            place = rows.schema.get_field_index("ts")
            return rows.set_column(place, "ts", pa.array([self.clock + 1] * len(rows), pa.int64()))

        commit = table.transact(evaluate, operation)
        self.clock += 1
        for key in self.rows.keys() & range(low, low + 5):
            self.rows[key] = self.rows[key] | {"ts": self.clock}
        self.record(commit)

    def next_alter(self):
        """Not too soon, since only a table without column ids gets partial log blocks."""
        if self.clock > 6:
            self.drop_secondary_indexes()
            self.alter()

    def drop_secondary_indexes(self):
        for index in self.table.indexes():
            if index.name.startswith("secondary"):
                self.table.drop_index(index)

    def change_indexes(self):
        table = self.table
        kinds = {index.name for index in table.indexes()}
        kind = self.rng.choice(["column_stats", "record_index"])
        if kind in kinds:
            table.drop_index(kind)
            return
        table.create_index(kind)
        whole = [c.name for c in self.root.children if c.kind == pa.int32()]
        if kind == "record_index" and whole and table.info().table_version > 6:
            table.create_index("secondary_index", self.rng.choice(whole))

    def serve(self):
        try:
            super().serve()
        except parka.UnsupportedError as error:
            assert "bucket" in str(error)

    def set_properties(self):
        self.table.set_properties({SMALL_FILES: self.rng.choice([0, 0, 2**20])})

    def change_version(self):
        version = self.table.info().table_version
        target = self.rng.choice([other for other in (6, 8, 9) if other != version])
        if target == 6:
            self.drop_secondary_indexes()
        (self.table.upgrade if target > version else self.table.downgrade)(target)

    def undo(self):
        """Takes back one write by a rollback, or several steps by a restore."""
        state = copy.deepcopy((self.root, self.rows, self.changes))
        commits = len(self.past)
        steps = [self.update, self.upsert, self.delete, self.next_alter]
        if self.rng.random() < 0.5:
            self.rng.choice(steps)()
            self.check_all()
            self.drop_secondary_indexes()
            if len(self.past) > commits:
                self.table.rollback(self.past[-1][0])
        else:
            self.upsert()
            state, commits = copy.deepcopy((self.root, self.rows, self.changes)), commits + 1
            savepoint = self.table.savepoint(self.past[-1][0])
            for step in self.rng.choices([*steps, self.serve], k=3):
                step()
            self.check_all()
            self.table.restore(savepoint.instant)
            self.table.delete_savepoint(savepoint.instant)
        self.root, self.rows, self.changes = state
        self.committed = dict(self.rows)
        del self.past[commits:]

    def check_changes(self, since, until, rows):
        """Both kinds of query of changes. `until` is a commit, and `rows` are those it left."""
        expected = [change for change in self.changes_at[until] if change[0] > since]
        found = [
            (c["ts_ms"], (c["after"] or c["before"])["id"], c["before"], c["after"])
            for c in self.table.changes(since, until, cdc=True).to_arrow().to_pylist()
        ]
        assert sorted(found, key=lambda change: change[:2]) == expected
        keys = sorted({key for _, key, _, _ in expected} & rows.keys())
        latest = self.table.changes(since, until).to_arrow().sort_by("id").to_pylist()
        assert latest == [rows[key] for key in keys]

    def check_all(self):
        expected = [self.rows[key] for key in sorted(self.rows)]
        for handle in self.handles:
            assert handle.scan().to_arrow().sort_by("id").to_pylist() == expected
            assert handle.get(list(range(0, 24, 5))).to_arrow().sort_by("id").to_pylist() == [
                row for row in expected if row["id"] % 5 == 0
            ]
        if self.rng.random() < 0.4:
            self.check(self.root, self.rows)
        table = self.table
        active = next(entry.instant for entry in table.timeline() if "commit" in entry.action)
        oldest = max(table.health().oldest_instant or "", active)
        if readable := [commit for commit in self.past if commit[0] >= oldest]:
            first, last = sorted(self.rng.choices(range(len(readable)), k=2))
            instant, _, rows = readable[first]
            found = table.scan(as_of=instant).to_arrow().sort_by("id").to_pylist()
            assert found == [rows[key] for key in sorted(rows)]
            until, _, rows = readable[self.rng.choice([last, -1])]
            self.check_changes(instant, until, rows)

    def step(self):
        weights = {
            self.upsert: 5,
            self.update: 8,
            self.delete: 2,
            self.transact: 2,
            self.next_alter: 4,
            self.serve: 4,
            self.undo: 2,
            self.change_indexes: 2,
            self.set_properties: 1,
            self.forget: 0.5,
            self.change_version: 0.5,
        }
        self.rng.choices(list(weights), list(weights.values()))[0]()
        self.check_all()


VARIANTS = {
    "plain": {"parka.row.group.rows": 2},
    "parquet_logs": {"hoodie.logfile.data.block.format": "parquet"},
    "global": {"hoodie.index.type": "GLOBAL_SIMPLE"},
    "record": {"hoodie.index.type": "RECORD_INDEX", "parka.row.group.rows": 3},
    "buckets": {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 2},
    "both_images": cdc_options("DATA_BEFORE_AFTER"),
    "old_images": cdc_options("DATA_BEFORE"),
    "keys": cdc_options("OP_KEY_ONLY"),
}


def run(path, seed, table_type, version, variant, steps):
    options = {SMALL_FILES: 0, **VARIANTS[variant]}
    history = MixedHistory(path, seed, options, type=table_type, table_version=version)
    for _ in range(3):
        history.upsert()
    for _ in range(steps):
        history.step()
    assert [f for f in history.table.verify().findings if f.severity == "error"] == []
    history.table.maintain()
    history.check_all()
    assert history.table.verify().findings == []


@pytest.mark.parametrize(
    ("table_type", "version", "variant"),
    [
        ("mor", 9, "plain"),
        ("mor", 8, "plain"),
        ("mor", 9, "parquet_logs"),
        ("mor", 9, "buckets"),
        ("mor", 9, "both_images"),
        ("mor", 6, "keys"),
        ("cow", 9, "both_images"),
        ("cow", 6, "old_images"),
    ],
)
def test_a_mixed_history_matches_the_model(tmp_path, table_type, version, variant):
    run(tmp_path, f"{table_type} {version} {variant}", table_type, version, variant, steps=25)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_many_mixed_histories_match_the_model(tmp_path, seed):
    rng = random.Random(seed)
    variant = rng.choice(["plain", "plain", *VARIANTS])
    run(tmp_path, seed, rng.choice(["cow", "mor", "mor"]), rng.choice([6, 8, 9, 9]), variant, 40)
