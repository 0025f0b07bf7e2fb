"""The table that a statement changes."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from parka._errors import UnsupportedError
from parka._results import Commit
from parka._table import Table
from parka.sql import _types as types
from parka.sql._casts import field_of, make_struct, store
from parka.sql._catalog import Entry
from parka.sql._context import Context, schema_of
from parka.sql._scope import Query, Relation, Scope
from parka.sql._statement import Refusal
from parka.sql._tables import entry_relation
from parka.sql._values import Value

RECORD_KEY = "_hoodie_record_key"
PARTITION_PATH = "_hoodie_partition_path"
IS_DELETED = "_hoodie_is_deleted"

# The engine keeps no options of single writes with a table, so these become labels with a prefix.
LABEL_PREFIX = "option."


@dataclass(frozen=True)
class Target:
    """Key, ordering and partition columns are dotted paths."""

    entry: Entry
    table: Table
    columns: dict[str, pa.DataType]
    key: list[str]
    ordering: list[str]
    partition_by: list[str]
    is_merge_on_read: bool
    has_global_index: bool
    properties: dict[str, str]

    @classmethod
    def open(cls, context: Context, entry: Entry) -> "Target":
        table = context.session.table(entry.path)
        spec = table._native.spec()
        return cls(
            entry,
            table,
            {field.name: types.from_arrow(field.type) for field in table.schema},
            spec.key,
            spec.ordering,
            spec.partition_by,
            is_merge_on_read=spec.type is not None and spec.type.name == "mor",
            has_global_index=spec.index.startswith("global")
            or spec.index in ("record", "inmemory"),
            properties=table.properties(),
        )

    @property
    def derives_partitions(self) -> bool:
        """Whether a key generator may put different times in one partition."""
        return any("keygen.timebased." in name for name in self.properties)

    def choice(self, context: Context, name: str) -> str:
        """One of INSERT_SETTINGS: as SET says, or else as the table does."""
        return context.session.choice(name) or self.properties.get(LABEL_PREFIX + name, "").lower()

    @property
    def locators(self) -> list[str]:
        """The top-level columns that tell the engine which row is meant."""
        return list(dict.fromkeys(self.root(path) for path in [*self.key, *self.partition_by])) + [
            RECORD_KEY
        ] * (not self.key)

    def root(self, path: str) -> str:
        return self.column(path.partition(".")[0])

    def column(self, name: str) -> str:
        """As the table spells it."""
        found = (
            name
            if name in self.columns
            else next((c for c in self.columns if c.lower() == name.lower()), None)
        )
        if found is None:
            raise Refusal(
                f"{self.entry.name} has no column {name} to write. "
                f"Its columns are: {', '.join(self.columns)}"
            )
        return found

    def relation(self, context: Context, alias: str = "") -> Relation:
        relation = entry_relation(context, self.entry)
        return relation.named(alias) if alias else relation

    def stored(self, column: str, value: Value) -> Value:
        return store(value, self.columns[column], column)

    def assigned(
        self, path: Sequence[str], value: Value, row: Mapping[str, Value]
    ) -> tuple[str, Value]:
        """The new value of the column that `path` starts with, if the rest names a field of it."""
        column = self.column(path[0])
        return column, _replaced(row[column], path[1:], value, column)

    def refuse_moves(self, path: Sequence[str]) -> None:
        dotted = ".".join(path).lower() + "."
        for role, paths in [("key", self.key), ("partition", self.partition_by)]:
            if any((fixed.lower() + ".").startswith(dotted) for fixed in paths):
                raise Refusal(
                    f"the {role} column {'.'.join(path)} cannot be updated, as "
                    "in Hudi; insert the new row and delete the old",
                    UnsupportedError,
                )

    def transact(self, context: Context, operation: Any, plan: "Plan", **how: Any) -> Commit:
        """One commit of the query's rows, which is planned again if the table changes meanwhile."""
        given = 0

        def counted(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            nonlocal given
            given = 0
            for batch in batches:
                given += batch.num_rows
                yield batch

        def evaluate() -> pa.RecordBatchReader:
            fresh = context.afresh()
            query = plan(fresh, Target.open(fresh, self.entry))  # Its columns may have changed.
            return pa.RecordBatchReader.from_batches(
                schema_of(query), counted(fresh.batches(query))
            )

        commit = self.table.transact(evaluate, operation, **how)
        reached = commit.updated + commit.deleted + commit.skipped
        if operation in ("update", "delete") and reached > given:
            logging.getLogger("parka").warning(
                "%s holds some keys more than once, and all rows of a key were changed alike. "
                "CALL repair_deduplicate finds such keys",
                self.entry.name,
            )
        return commit


Plan = Callable[[Context, Target], Query]


def partitions_where(context: Context, relation: Relation, test: str) -> list[str]:
    """The paths of those with a row that passes `test`, which is SQL."""
    sql = f"SELECT DISTINCT {row_of(relation)[PARTITION_PATH].sql} FROM {relation.sql} WHERE {test}"
    batches = context.batches(Query(sql, ["path"], [types.STRING]))
    return [path for batch in batches for path in batch[0].to_pylist()]


def row_of(relation: Relation) -> dict[str, Value]:
    return {column.name: column.value for column in relation.columns}


def select(values: Mapping[str, Value], rest: str, common: str = "") -> Query:
    """`common` is a WITH clause."""
    sql = f"{common}SELECT {', '.join(value.sql for value in values.values())} {rest}"
    return Query(sql, list(values), [value.type for value in values.values()])


def path_in(relation: Relation, parts: Sequence[str]) -> list[str]:
    """Of a column to assign, without its table's name."""
    found = Scope(relation.columns).find(parts)
    if found is None:
        raise Refusal(f"there is no column {'.'.join(parts)}{Scope(relation.columns).describe()}")
    return [found[0].name, *found[1]]


def _replaced(old: Value, path: Sequence[str], value: Value, name: str) -> Value:
    if not path:
        return store(value, old.type, name)
    fields = (
        [(f.name, field_of(old, i)) for i, f in enumerate(old.type)]
        if types.is_struct(old.type)
        else []
    )
    if all(field.lower() != path[0].lower() for field, _ in fields):
        raise Refusal(f"{name} has no field {path[0]}")
    return make_struct(
        [
            (
                field,
                _replaced(kept, path[1:], value, f"{name}.{field}")
                if field.lower() == path[0].lower()
                else kept,
            )
            for field, kept in fields
        ]
    )
