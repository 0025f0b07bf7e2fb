"""Which names a part of a query can see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from parka.sql._statement import Refusal
from parka.sql._types import duck_word
from parka.sql._values import Value

_LISTED_MAX = 30


@dataclass(frozen=True)
class Column:
    name: str
    value: Value
    table: tuple[str, ...] = ()
    """What may stand before its name, in lower case."""
    hidden: bool = False
    """From `*`."""
    shadowed: bool = False
    """By a join's USING column: it is seen only with its table's name."""
    prune: Callable[[str, float | pa.Array], None] | None = None
    """Takes a test that every wanted row passes: an operator and a number, or IN and values."""

    def is_in(self, table: Sequence[str]) -> bool:
        if not table:
            return not self.shadowed
        return self.table[-len(table) :] == tuple(name.lower() for name in table)


@dataclass(frozen=True)
class Relation:
    """Something that can follow FROM."""

    sql: str
    columns: list[Column]

    def named(self, table: str, names: Sequence[str] = ()) -> "Relation":
        visible = [column for column in self.columns if not column.hidden and not column.shadowed]
        if names and len(names) != len(visible):
            raise Refusal(f"{len(names)} names are given for {len(visible)} columns")
        renamed = [replace(c, name=name) for c, name in zip(visible, names, strict=False)]
        kept = renamed or [column for column in self.columns if not column.shadowed]
        return Relation(self.sql, [replace(column, table=(table.lower(),)) for column in kept])


@dataclass(frozen=True)
class Query:
    """A whole SELECT for DuckDB, whose columns are known by their places."""

    sql: str
    names: list[str]
    types: list[pa.DataType]

    def as_relation(self, alias: str) -> Relation:
        return relation_of(f"({self.sql})", alias, self.names, self.types)


def relation_of(
    sql: str, alias: str, names: Sequence[str], types: Sequence[pa.DataType]
) -> Relation:
    # Users' names can repeat. They are kept for the sake of DuckDB's messages.
    words: dict[str, str] = {}
    for i, name in enumerate(names):
        word = name if name.isascii() and name.isidentifier() else "column"
        while word.lower() in words:
            word += f"_{i}"
        words[word.lower()] = duck_word(word)
    columns = [
        Column(name, Value(f"{alias}.{word}", type))
        for name, word, type in zip(names, words.values(), types, strict=True)
    ]
    return Relation(f"{sql} AS {alias}({', '.join(words.values())})", columns)


@dataclass(frozen=True)
class Scope:
    columns: list[Column] = field(default_factory=list)
    outer: "Scope | None" = None
    _by_name: dict[str, list[Column]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for column in self.columns:
            self._by_name.setdefault(column.name.lower(), []).append(column)

    def before(self, others: Sequence[Column]) -> "Scope":
        """With `others` behind its own columns, and ahead of those of outer queries."""
        if not others:
            return self
        scope = Scope([], Scope(list(others), self.outer))
        scope.columns.extend(self.columns)
        scope._by_name.update(self._by_name)
        return scope

    def find(self, parts: Sequence[str]) -> tuple[Column, Sequence[str]] | None:
        """The column that a dotted name starts with, and the fields that follow."""
        for length in (2, 1, 0):
            if length >= len(parts):
                continue
            named = self._by_name.get(parts[length].lower(), [])
            found = [column for column in named if column.is_in(parts[:length])]
            if len({column.value.sql for column in found}) > 1:
                raise Refusal(f"{'.'.join(parts)} is ambiguous; put its table's name before it")
            if found:
                return found[0], parts[length + 1 :]
        return self.outer.find(parts) if self.outer else None

    def describe(self) -> str:
        names = [column.name for column in self.columns if not column.hidden]
        if not names:
            return self.outer.describe() if self.outer else ""
        more = ", ..." if len(names) > _LISTED_MAX else ""
        return f". The columns are: {', '.join(names[:_LISTED_MAX])}{more}"
