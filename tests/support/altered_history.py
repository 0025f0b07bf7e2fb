"""A table and a model of it, which rewrites its rows when the columns change."""

import copy
import datetime
import random
from dataclasses import dataclass, field
from decimal import Decimal

import pyarrow as pa

import parka
from support.checked_table import NO_SERVICES

INT, LONG, FLOAT, DOUBLE = pa.int32(), pa.int64(), pa.float32(), pa.float64()
TEXT, DATE, MONEY, WIDE = pa.string(), pa.date32(), pa.decimal128(12, 2), pa.decimal128(16, 4)
RETYPES = {
    INT: [LONG, FLOAT, DOUBLE, TEXT, MONEY],
    LONG: [DOUBLE, TEXT, MONEY],
    FLOAT: [DOUBLE, TEXT, MONEY],
    DOUBLE: [TEXT, MONEY],
    MONEY: [WIDE, TEXT],
    WIDE: [TEXT],
    TEXT: [WIDE],
    DATE: [TEXT],
}
NAMES = "abcdef"  # few, so that they are used again and again
FIXED = ("id", "ts", "part")
PARTS = {"list": "element", "map": "value"}


@dataclass
class Column:
    name: str
    kind: object  # a scalar type, or "struct", "list" or "map"
    children: list = field(default_factory=list)
    offset: int = 0  # of its values, so that one column's bounds do not fit another
    was_date: bool = False

    @property
    def is_scalar(self):
        return not isinstance(self.kind, str)

    @property
    def type(self):
        if self.is_scalar:
            return self.kind
        if self.kind == "struct":
            return pa.struct([(child.name, child.type) for child in self.children])
        inner = self.children[0].type
        return pa.list_(inner) if self.kind == "list" else pa.map_(TEXT, inner)

    def walk(self, path=()):
        yield path, self
        for child in self.children:
            yield from child.walk((*path, child.name))


def converted(value, to):
    if value is None:
        return None
    if to == TEXT:
        return str(value)
    if pa.types.is_decimal(to):
        return Decimal(str(value)).quantize(Decimal(10) ** -to.scale)
    return value if to == LONG else float(value)


def edited(value, column, path, edit):
    """`value` with `edit` applied to what is at `path` inside it."""
    if value is None or not path:
        return None if value is None else edit(value)
    child = next(child for child in column.children if child.name == path[0])
    if column.kind == "struct":
        return {**value, path[0]: edited(value[path[0]], child, path[1:], edit)}
    if column.kind == "list":
        return [edited(item, child, path[1:], edit) for item in value]
    return [(key, edited(item, child, path[1:], edit)) for key, item in value]


class History:
    def __init__(self, path, seed, options, **spec):
        self.rng = random.Random(seed)
        fixed = [Column("id", LONG), Column("ts", LONG), Column("part", TEXT)]
        kinds = [INT, INT, "struct", self.rng.choice(["list", "map"])]
        own = [self.new_column(name, kind) for name, kind in zip(NAMES, kinds, strict=False)]
        self.root = Column("", "struct", fixed + own)
        self.rows = {}
        self.clock = 0
        self.past = []  # of each commit: its instant, the columns and the rows
        self.table = parka.Table.create(
            path, self.schema, "id", "ts", "part", options={**NO_SERVICES, **options}, **spec
        )
        self.table.create_index("column_stats")
        if spec["table_version"] > 6:
            self.table.create_index("partition_stats")

    @property
    def schema(self):
        return pa.schema(self.root.type)

    def new_column(self, name, kind=None, depth=0):
        rng = self.rng
        nested = ["struct", "list", "map"] if depth < 2 else []
        kind = rng.choice([*RETYPES, INT, INT, INT, *nested]) if kind is None else kind
        column = Column(name, kind, offset=rng.randrange(20) * 100, was_date=kind == DATE)
        if kind == "struct":
            column.children = [self.new_column(n, None, depth + 1) for n in rng.sample(NAMES, 2)]
        elif not column.is_scalar:
            column.children = [self.new_column(PARTS[kind], rng.choice(["struct", INT]), depth + 1)]
        return column

    def value(self, column, key):
        rng = self.rng
        if column.name != "element" and rng.random() < 0.1:
            return None
        if column.kind == "struct":
            return {child.name: self.value(child, key) for child in column.children}
        if not column.is_scalar:
            items = [self.value(column.children[0], key) for _ in range(rng.randrange(3))]
            return items if column.kind == "list" else [(f"k{i}", v) for i, v in enumerate(items)]
        number = column.offset + key % 3 * 20 + rng.randrange(10)
        if column.kind == DATE:
            return datetime.date(2020, 1, 1) + datetime.timedelta(number)
        is_whole = column.kind in (INT, LONG)
        return number if is_whole else converted(number + rng.randrange(4) / 4, column.kind)

    def record(self, commit):
        if commit.instant:
            self.past.append((commit.instant, copy.deepcopy(self.root), dict(self.rows)))

    def upsert(self):
        self.clock += 1
        keys = self.rng.sample(range(24), self.rng.randint(1, 8))
        # At times a new column comes with the rows.
        if (name := self.free_name(self.root)) and self.rng.random() < 0.15:
            self.edit((), lambda row: {**row, name: None})
            self.root.children.append(self.new_column(name, LONG))
        for key in keys:
            row = {c.name: self.value(c, key) for c in self.root.children if c.name not in FIXED}
            self.rows[key] = {**row, "id": key, "ts": self.clock, "part": f"p{key % 3}"}
        rows = pa.Table.from_pylist([self.rows[key] for key in keys], self.schema)
        self.record(self.table.upsert(rows))

    def delete(self):
        keys = self.rng.sample(range(24), 3)
        for key in keys:
            self.rows.pop(key, None)
        self.record(self.table.delete([{"id": key, "part": f"p{key % 3}"} for key in keys]))

    def edit(self, path, edit):
        self.rows = {key: edited(row, self.root, path, edit) for key, row in self.rows.items()}

    def free_name(self, struct):
        free = [name for name in NAMES if all(name != child.name for child in struct.children)]
        return self.rng.choice(free) if free else None

    def random_change(self):
        """Applies it to the model. None if the one that it drew is not possible."""
        rng = self.rng
        structs = [(path, column) for path, column in self.root.walk() if column.kind == "struct"]
        path, struct = structs[0] if rng.random() < 0.6 else rng.choice(structs)
        siblings = struct.children
        free = [child for child in siblings if child.name not in FIXED]
        name = self.free_name(struct)
        action = rng.choice(["add", "drop", "rename", "rename", "move"])
        if action == "add" and name:
            column = self.new_column(name, depth=len(path))
            self.edit(path, lambda value: {**value, name: None})
            return parka.AddColumn([*path, name], column.type, **self.place(siblings, column))
        if action == "move" and len(siblings) > 1:
            column = siblings.pop(rng.randrange(len(siblings)))
            return parka.MoveColumn([*path, column.name], **self.place(siblings, column))
        column = rng.choice(free)
        old = column.name
        if action == "drop" and len(free) > 1:
            self.edit(path, lambda value: {k: v for k, v in value.items() if k != old})
            siblings.remove(column)
            return parka.DropColumn([*path, old])
        if action == "rename" and name:
            self.edit(path, lambda value: {name if k == old else k: v for k, v in value.items()})
            column.name = name
            return parka.RenameColumn(".".join([*path, old]).upper(), name)
        return None

    def place(self, siblings, column):
        at = self.rng.randint(0, len(siblings))
        siblings.insert(at, column)
        return {"after": siblings[at - 1].name} if at else {"first": True}

    def random_retype(self):
        scalars = [(path, c) for path, c in self.root.walk() if c.is_scalar and c.name not in FIXED]
        path, column = self.rng.choice(scalars)
        if column.was_date and column.kind == TEXT:
            return None
        to = self.rng.choice(RETYPES[column.kind])
        self.edit(path, lambda value: converted(value, to))
        column.kind = to
        return parka.RetypeColumn(path, to)

    def alter(self):
        changes = [self.random_change() for _ in range(self.rng.randint(0, 3))]
        if not changes or self.rng.random() < 0.3:
            changes.append(self.random_retype())
        self.record(self.table.alter(*filter(None, changes)))

    def serve(self):
        table = self.table
        services = [
            table.compact,
            lambda: table.compact(schedule=True),
            lambda: table.compact(logs_only=True),
            lambda: table.compact(logs_only=True, schedule=True),
        ]
        services = services if table.info().type == "mor" else []
        services += [table.cluster, lambda: table.cluster("id", schedule=True), table.maintain]
        self.rng.choice(services)()

    def forget(self):
        self.table.maintain()
        self.table.clean(keep_commits=3)
        self.table.archive(keep_commits=4)

    def undo(self):
        """Alters the table, and rolls that back."""
        root, rows, commits = copy.deepcopy(self.root), self.rows, len(self.past)
        self.alter()
        if len(self.past) > commits:
            self.table.rollback(self.past.pop()[0])
        self.root, self.rows = root, rows

    def check(self, root, rows, as_of=None):
        def found(**query):
            return self.table.scan(as_of=as_of, **query).to_arrow().sort_by("id")

        expected = [rows[key] for key in sorted(rows)]
        assert found().schema == pa.schema(root.type)
        assert found().to_pylist() == expected
        for column in root.children:
            if column.name in FIXED or not column.is_scalar:
                continue
            values = [row[column.name] for row in expected]
            for value in self.rng.sample(values, min(2, len(values))):
                literal = {TEXT: f"'{value}'", DATE: f"date '{value}'"}.get(column.kind, value)
                where = f"{column.name} " + ("is null" if value is None else f"= {literal}")
                ids = [row["id"] for row in expected if row[column.name] == value]
                assert found(filter=where, columns=["id"])["id"].to_pylist() == ids, where

    def step(self):
        steps = [self.upsert, self.alter, self.delete, self.serve, self.forget, self.undo]
        self.rng.choices(steps, [8, 7, 1, 5, 1, 1])[0]()
        self.check(self.root, self.rows)
        oldest = self.table.health().oldest_instant or ""
        if readable := [commit for commit in self.past if commit[0] >= oldest]:
            instant, root, rows = self.rng.choice(readable)
            self.check(root, rows, as_of=instant)
        keys = self.rng.sample(sorted(self.rows), min(2, len(self.rows)))
        got = self.table.get(keys).to_arrow().sort_by("id").to_pylist() if keys else []
        assert got == [self.rows[key] for key in sorted(keys)]
