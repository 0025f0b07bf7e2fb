"""The model's side of partial updates and change data, and random writes that exercise both."""

import io
import json
import struct
from typing import NamedTuple

import fastavro
import pyarrow as pa

from support.model import COMMIT_TIME, IS_DELETED, Counts
from support.rows import assert_same_rows

CDC_MODES = ["OP_KEY_ONLY", "DATA_BEFORE", "DATA_BEFORE_AFTER"]
CITIES = ["oslo", "rome", "lima"]
SCHEMA_HEADER, IS_PARTIAL_HEADER = 2, 7


def cdc_options(mode):
    """None for a table that logs no change data."""
    if mode is None:
        return {}
    return {"hoodie.table.cdc.enabled": "true", "hoodie.table.cdc.supplemental.logging.mode": mode}


class Block(NamedTuple):
    kind: int
    headers: dict
    content: bytes

    def records(self):
        schema = fastavro.parse_schema(json.loads(self.headers[SCHEMA_HEADER]))
        data = io.BytesIO(self.content)
        _, count = struct.unpack(">ii", data.read(8))
        records = []
        for _ in range(count):
            data.read(4)
            records.append(fastavro.schemaless_reader(data, schema))
        return records


def log_blocks(file):
    """Parsed here, so that what Parka writes is not judged by its own reader."""
    data, blocks = io.BytesIO(file.read_bytes()), []
    while magic := data.read(6):
        assert magic == b"#HUDI#"
        _, _, kind, count = struct.unpack(">qiii", data.read(20))
        headers = {}
        for _ in range(count):
            key, size = struct.unpack(">ii", data.read(8))
            headers[key] = data.read(size).decode()
        (size,) = struct.unpack(">q", data.read(8))
        blocks.append(Block(kind, headers, data.read(size)))
        data.read(12)
    return blocks


def partial_blocks(table):
    blocks = [block for file in table.log_files() for block in log_blocks(file)]
    return [block for block in blocks if block.headers.get(IS_PARTIAL_HEADER) == "true"]


def without_meta(row):
    return {name: value for name, value in row.items() if not name.startswith("_hoodie_")}


def update_model(model, rows):
    """What Table.update does. All rows have the same columns."""

    def loses(row, other):
        return model.ordering in row and row[model.ordering] < other[model.ordering]

    winners = {}
    for row in rows:
        identity = model.identity(row)
        if identity not in winners or not loses(row, winners[identity]):
            winners[identity] = row
    counts = Counts()
    for identity, row in winners.items():
        stored = model.rows.get(identity)
        if stored is None or (model.event_time and loses(row, stored)):
            continue
        if row.get(IS_DELETED):
            del model.rows[identity]
            counts.deleted += 1
            continue
        model.rows[identity] = without_meta({**stored, **row})
        if model.index.moves_rows:
            model.homes[identity] = model.partition(model.rows[identity])
        counts.updated += 1
    counts.skipped = len(rows) - counts.updated - counts.deleted
    return counts


def parka_update(table, rows, options=None):
    """Updates a CheckedTable and its model."""
    data = table.to_arrow(rows)
    if IS_DELETED in rows[0]:
        data = data.append_column(IS_DELETED, pa.array([row[IS_DELETED] for row in rows]))
    commit = table.open().update(data, options=options)
    expected = update_model(table.model, rows)
    assert Counts.of(commit) == expected
    assert bool(commit.instant) == (expected.skipped < len(rows))
    if commit.instant:
        table.model.commit(commit.instant)
    return commit.instant


def change(op, instant, before=None, after=None):
    before, after = (row and without_meta(row) for row in (before, after))
    return {"op": op, "ts_ms": instant, "before": before, "after": after}


class ChangeLog:
    """The changes that a model has been through. Call `note` after each write."""

    def __init__(self, model):
        self.model = model
        self.changes = []
        self._rows = {}

    def note(self, instant, replaces=False):
        """With `replaces`, a row that was written again has been deleted and inserted."""
        if instant is None:
            return None
        before = self._rows
        # A row that moves leaves one partition and enters another.
        self._rows = {(self.model.homes[i], i): row for i, row in self.model.rows.items()}
        for place, row in before.items():
            now = self._rows.get(place)
            if now is None or (replaces and now[COMMIT_TIME] == instant):
                self.changes.append(change("d", instant, before=row))
        for place, row in self._rows.items():
            if row[COMMIT_TIME] == instant:
                old = None if replaces else before.get(place)
                self.changes.append(change("u" if old else "i", instant, old, row))
        return instant

    def between(self, since="", until=None):
        return [c for c in self.changes if since < c["ts_ms"] <= (until or c["ts_ms"])]

    def check(self, handle, since="", until=None):
        rows = handle.changes(since or "earliest", until, cdc=True).to_arrow()
        rows.validate(full=True)
        assert_same_rows(rows, self.between(since, until), f"the changes of ({since}, {until}]")
        instants = rows["ts_ms"].to_pylist()
        assert instants == sorted(instants)
        return rows.to_pylist()


class RandomWrites:
    """For a CheckedTable with the key `id`, the ordering `ts` and the partition column `city`."""

    def __init__(self, table, keys=24, strays=0.2):
        """`strays` is the share of rows that are not in their key's usual partition."""
        self.strays = strays
        self.table = table
        self.model = table.model
        self.rng = table.rng
        self.log = ChangeLog(table.model)
        self.keys = keys
        self.clock = 10

    def rows(self, ids=None):
        """Some lose by their ordering value, and under a global index some change partition."""
        self.clock += 1
        return [
            self.table.row(
                id=id_,
                ts=self.clock - self.rng.choice([0, 0, 0, 1, 5]),
                city=CITIES[(id_ + (self.rng.random() < self.strays)) % len(CITIES)],
            )
            for id_ in ids or self.rng.choices(range(self.keys), k=self.rng.randint(1, 10))
        ]

    def options(self):
        return {"hoodie.parquet.small.file.limit": self.rng.choice([0, 0, 2**20])}

    def upsert(self, ids=None):
        return self.log.note(self.table.parka_write("upsert", self.rows(ids), self.options()))

    def update(self):
        optional = [name for name in self.table.schema.names if name not in ("id", "city")]
        names = ["id", *self.rng.sample(optional, self.rng.randint(1, min(3, len(optional))))]
        if not self.model.index.is_global or self.rng.random() < 0.5:
            names.append("city")
        rows = [{name: row[name] for name in names} for row in self.rows()]
        if self.rng.random() < 0.3:
            rows = [{**row, IS_DELETED: self.rng.random() < 0.3} for row in rows]
        return self.log.note(parka_update(self.table, rows))

    def delete(self):
        names = self.rng.choice([["id", "city"], ["id", "city", "ts"]])
        rows = [{name: row[name] for name in names} for row in self.rows()]
        return self.log.note(self.table.parka_write("delete", rows))

    def delete_where(self):
        low = self.rng.randrange(self.keys)
        where = f"id between {low} and {low + 3}"
        return self.log.note(
            self.table.parka_delete_where(where, lambda r: 0 <= r["id"] - low <= 3)
        )

    def insert(self):
        self.keys += 2
        rows = self.rows([self.keys - 2, self.keys - 1])
        return self.log.note(
            self.table.parka_write(self.rng.choice(["insert", "bulk_insert"]), rows)
        )

    def overwrite(self):
        rows = self.rows(self.rng.sample(range(self.keys), 8))
        operation = "overwrite"
        if not self.model.index.is_global and self.rng.random() < 0.7:
            operation, rows = "overwrite_partitions", [{**row, "city": "rome"} for row in rows]
        return self.log.note(self.table.parka_write(operation, rows), replaces=True)

    def drop_partition(self):
        if any(self.model.home(row) == ("lima",) for row in self.model.snapshot()):
            self.log.note(self.table.parka_drop_partition("lima", ("lima",)))

    def service(self):
        handle = self.table.open()
        services = [] if self.model.index.is_bucketed else [handle.cluster]
        if handle.info().type == "mor":
            services += [handle.compact, lambda: handle.compact(logs_only=True)]
            services += [lambda: handle.compact(schedule=True)]
        if services:
            self.rng.choice(services)()

    def run(self, steps, **weights):
        """Yields after each step. `weights` are by the names of the methods."""
        self.upsert(range(self.keys))
        for name in self.rng.choices(list(weights), list(weights.values()), k=steps):
            getattr(self, name)()
            yield name
