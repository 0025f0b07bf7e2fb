"""MERGE INTO, as one write of the rows that its clauses make."""

import contextlib
from dataclasses import dataclass, field

import pyarrow as pa
from sqlglot import exp

from parka.sql import _types as types
from parka.sql._casts import cast, try_cast
from parka.sql._changes import assignments, target_of
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._expressions import Expressions, member
from parka.sql._merge_source import MergeSource
from parka.sql._operators import compare
from parka.sql._query import Queries
from parka.sql._result import Result
from parka.sql._scope import Query, Scope
from parka.sql._statement import Refusal
from parka.sql._target import IS_DELETED, RECORD_KEY, Target, row_of, select
from parka.sql._values import NULL, Value, failure

_AMBIGUOUS = (
    "MERGE found several source rows for one row of the table, and no ordering value that decides "
    "between them. Keep one source row for the key "
)


@dataclass(frozen=True)
class _Clause:
    side: str
    """matched, source (only that has the row) or target."""
    action: str
    condition: str | None
    values: dict[str, Value] = field(default_factory=dict)
    from_source: dict[str, Value] = field(default_factory=dict)
    """Of the columns that it gives a column of the source as it is, that column."""


def merge(context: Context, cursor: Cursor) -> Result:
    node = context.statement.parse(context.statement.tokens)
    context.statement.allow_only(node, "with_", "this", "using", "on", "whens")
    if not node.args.get("on") or not node.args["whens"].expressions:
        context.statement.fail(node, "MERGE needs ON and a WHEN clause", word="MERGE")
    target = target_of(context, node.this)
    first = _Merge(context, target, node)
    if not first.reads_target and (rows := first.as_upsert()) is not None:
        return Result(commit=target.table.upsert(rows))

    def plan(fresh: Context, target: Target) -> Query:
        return _Merge(fresh, target, node).changes()

    return Result(commit=target.transact(context, first.operation, plan))


class _Merge:
    def __init__(self, context: Context, target: Target, node: exp.Expr) -> None:
        self._context, self._target, self._node = context, target, node
        self._queries, self._common = Queries(context).with_common(node)
        source = self._queries.sources().relation(node.args["using"])
        self._source = MergeSource(context, source, self._common)
        self._number = self._source.number
        self.reads_target = target.table.path in context.positions
        self._stored = target.relation(context, node.this.alias)
        self._row = row_of(self._stored)
        self._both = self._queries.expressions([*self._stored.columns, *self._source.columns])
        self._clauses = [self._clause(when) for when in node.args["whens"].expressions]
        self._on = self._both.condition(node.args["on"])
        self._equal = self._equalities()
        actions = {clause.action for clause in self._clauses}
        self._moves = target.has_global_index and any(
            clause.action == "update" and target.root(path) in clause.values
            for clause in self._clauses
            for path in target.partition_by
        )
        self.operation = "upsert" if "insert" in actions or self._moves else "update"
        if actions == {"insert"} and not target.ordering:  # as INSERT INTO does, and as in Hudi
            self.operation = "insert"

    def as_upsert(self) -> pa.Table | pa.RecordBatchReader | None:
        """The source's rows, if an upsert of them does the same without reading the table here."""
        target, clauses = self._target, sorted(self._clauses, key=lambda clause: clause.action)
        if [(c.side, c.action, c.condition) for c in clauses] != [
            ("source", "insert", None),
            ("matched", "update", None),
        ]:
            return None
        values = {name: clauses[0].values.get(name, NULL) for name in target.columns}
        unique = (
            list(target.key) if target.has_global_index else [*target.key, *target.partition_by]
        )
        tests = self._node.args["on"].unnest()
        is_by_key = (
            clauses[1].values == values
            and len(self._equal)
            == (len(list(tests.flatten())) if isinstance(tests, exp.And) else 1)
            and set() < set(target.key) <= set(self._equal) <= set(unique) <= set(values)
            and all(
                target.stored(name, value) == values[name] for name, value in self._equal.items()
            )
        )
        return self._source.distinct_rows(values, unique) if is_by_key else None

    def changes(self) -> Query:
        """Whole rows for an upsert; for an update, the columns that locate a row or may change."""
        target, row, sides = self._target, self._row, {clause.side for clause in self._clauses}
        self._source.hold()
        for column in self._stored.columns:
            if column.name in self._equal and "target" not in sides:
                self._source.narrow(column, self._equal[column.name])
        key = [self._at(path).sql for path in target.key or [RECORD_KEY]]
        is_stored = f"({' OR '.join(f'{part} IS NOT NULL' for part in key)})"
        tests = {
            "matched": f"{is_stored} AND {self._number} IS NOT NULL",
            "source": f"NOT {is_stored}",
            "target": f"{self._number} IS NULL",
        }
        cases = (
            f"WHEN {tests[c.side]} AND {c.condition or 'TRUE'} THEN {i}"
            for i, c in enumerate(self._clauses)
        )
        chosen = f"CASE {' '.join(cases)} END"

        names = list(target.columns)
        if self.operation == "update":
            wanted = {
                *target.locators,
                *map(target.root, target.ordering),
                *(n for c in self._clauses for n in c.values),
            }
            names = [name for name in names if name in wanted]
        values = {name: self._choose(chosen, name) for name in names}
        if not target.key and self.operation != "insert":
            values[RECORD_KEY] = row[RECORD_KEY]
        if deleting := [
            str(i) for i, clause in enumerate(self._clauses) if clause.action == "delete"
        ]:
            own = values[IS_DELETED].sql if IS_DELETED in values else "FALSE"
            values[IS_DELETED] = Value(
                f"({chosen} IN ({', '.join(deleting)}) OR {own})", types.BOOLEAN
            )
        join = "FULL" if "target" in sides else "RIGHT" if "source" in sides else "INNER"
        on = " AND ".join([self._on, *self._same_partition()])
        rest = f"FROM {self._stored.sql} {join} JOIN {self._source.sql} ON {on}"
        if "matched" in sides:
            rest += f" QUALIFY {self._wins(key, is_stored)} AND {chosen} IS NOT NULL"
        else:
            rest += f" WHERE {chosen} IS NOT NULL"
        if "source" in sides:  # Of new rows that tie for one key, the later wins.
            rest += f" ORDER BY {self._number}"
        return select(values, rest, self._common)

    def _clause(self, node: exp.Expr) -> _Clause:
        context, then = self._context, node.args["then"]
        side = "target" if node.args.get("source") else "source"
        side = "matched" if node.args.get("matched") else side
        seen = {"source": self._source.columns, "target": self._stored.columns}
        expressions = self._queries.expressions(seen[side]) if side in seen else self._both
        action = then.name.lower() if isinstance(then, exp.Var) else then.key
        if action not in (["insert"] if side == "source" else ["update", "delete"]):
            context.statement.unsupported(then, action.split()[0])
        condition = (
            expressions.condition(node.args["condition"]) if node.args.get("condition") else None
        )
        with context.blaming(then):
            values = {} if action == "delete" else self._values(then, expressions)
        given = {}
        for name, value in values.items():
            for column in self._source.columns:
                with contextlib.suppress(Refusal):
                    if (
                        column.value.sql in value.sql
                        and self._target.stored(name, column.value) == value
                    ):
                        given[name] = column.value
        return _Clause(side, action, condition, values, given)

    def _values(self, node: exp.Expr, expressions: Expressions) -> dict[str, Value]:
        context, target = self._context, self._target
        context.statement.allow_only(node, "this", "expression", "expressions")
        if any(isinstance(part, exp.Star) for part in [node.this, *node.expressions]):
            return {
                name: target.stored(name, self._from_source(name, required=True) or NULL)
                for name in target.columns
            }
        if isinstance(node, exp.Update):
            pairs, old = node.expressions, self._row
            if not pairs:
                raise Refusal("UPDATE needs SET *, or SET column = value")
        elif (
            node.this
            and isinstance(node.expression, exp.Tuple)
            and len(node.this.expressions) == len(node.expression.expressions)
        ):
            pairs = [
                exp.EQ(this=_as_column(name), expression=value)
                for name, value in zip(
                    node.this.expressions, node.expression.expressions, strict=True
                )
            ]
            old = {name: cast(NULL, type) for name, type in target.columns.items()}
        else:
            raise Refusal("INSERT takes *, or (columns) VALUES (as many values)")
        values: dict[str, Value] = {}
        for column, path, value in assignments(context, self._stored, pairs):
            with context.blaming(column):
                name, new = target.assigned(path, expressions(value), old | values)
            values[name] = new
        return values

    def _from_source(self, name: str, *, required: bool = False) -> Value | None:
        scope = Scope(self._source.columns)
        found = scope.find([name])
        if found is None and required:
            raise Refusal(f"* needs the column {name} in the source{scope.describe()}")
        return found[0].value if found else None

    def _given_by_source(self, column: str) -> Value | None:
        """The source's version of a column: what a clause assigns it from the source alone, what
        ON compares it with, or else the source's column of that name.
        """
        clauses = sorted(self._clauses, key=lambda clause: clause.action != "insert")
        assigned = (c.from_source[column] for c in clauses if column in c.from_source)
        value = next(assigned, None) or self._equal.get(column) or self._from_source(column)
        if value is None:
            return None
        try:
            self._target.stored(column, value)
        except Refusal:  # Of another type, it is another thing.
            return None
        return try_cast(value, self._target.columns[column])  # A window's order must not fail.

    def _equalities(self) -> dict[str, Value]:
        """The stored columns that ON sets equal to a column of the source."""
        tests = self._node.args["on"].unnest()
        stored = {
            column.value.sql: column.name for column in self._stored.columns if not column.hidden
        }
        given = {column.value.sql for column in self._source.columns}
        found = {}
        for test in tests.flatten() if isinstance(tests, exp.And) else [tests]:
            sides = (
                [self._both(side) for side in (test.this, test.expression)]
                if isinstance(test, exp.EQ)
                else []
            )
            for a, b in zip(sides, reversed(sides), strict=True):
                if a.sql in stored and b.sql in given and types.common([a.type, b.type]) == a.type:
                    found[stored[a.sql]] = b
        return found

    def _same_partition(self) -> list[str]:
        """Hudi looks a key up in the source row's own partition, whatever ON says."""
        target = self._target
        if not target.key or target.has_global_index or target.derives_partitions:
            return []
        return [
            compare("IS NOT DISTINCT FROM", self._at(path), self._at(path, given)).sql
            for path in target.partition_by
            if (given := self._given_by_source(target.root(path)))
        ]

    def _at(self, path: str, root: Value | None = None) -> Value:
        first, *fields = path.split(".")
        value = root or self._row[first if first in self._row else self._target.column(first)]
        for name in fields:
            value = member(value, name)
        return value

    def _choose(self, chosen: str, name: str) -> Value:
        target, old = self._target, self._row[name]
        results = []
        for clause in self._clauses:
            value = clause.values.get(
                name, cast(NULL, old.type) if clause.action == "insert" else old
            )
            if clause.action == "update" and value != old:
                value = self._unmoved(name, value)
            # Hudi lets a delete lose to a newer row on merge-on-read, and only there.
            if (
                (clause.side, clause.action) == ("matched", "delete")
                and target.is_merge_on_read
                and name in target.ordering
            ):
                value = Value(
                    f"coalesce({(self._given_by_source(name) or old).sql}, {old.sql})", old.type
                )
            results.append(value.sql)
        if len(set(results)) == 1:
            return Value(results[0], old.type)
        return Value(
            f"CASE {chosen} "
            f"{' '.join(f'WHEN {i} THEN {sql}' for i, sql in enumerate(results))} END",
            old.type,
        )

    def _unmoved(self, name: str, value: Value) -> Value:
        target = self._target
        paths = [
            p
            for p in [*target.key, *target.partition_by * (not self._moves)]
            if target.root(p) == name
        ]
        for path in paths:
            differs = compare("IS DISTINCT FROM", self._at(path), self._at(path, value)).sql
            problem = failure(
                f"MERGE cannot change {path}, a key or partition column, from ", self._at(path).sql
            )
            value = Value(f"CASE WHEN {differs} THEN {problem} ELSE {value.sql} END", value.type)
        return value

    def _wins(self, key: list[str], is_stored: str) -> str:
        """Of the source rows that match one stored row, that with the greatest ordering value."""
        target = self._target
        window = f"PARTITION BY {', '.join(key)}"
        for path in target.partition_by:
            window += f", {self._at(path).sql}"
        roots = [self._given_by_source(target.root(path)) for path in target.ordering]
        if ranks := [
            self._at(p, root).sql for p, root in zip(target.ordering, roots, strict=True) if root
        ]:
            window += f" ORDER BY {', '.join(f'{rank} DESC NULLS LAST' for rank in ranks)}"
        # Not by a count: a table may hold a key twice, and one source row then meets both.
        has_rival = f"min({self._number}) OVER ({window}) < max({self._number}) OVER ({window})"
        problem = failure(_AMBIGUOUS, f"concat_ws(', ', {', '.join(key)})")
        return (
            f"CASE WHEN NOT {is_stored} THEN TRUE WHEN rank() OVER ({window}) > 1 THEN FALSE "
            f"WHEN {has_rival} THEN {problem} ELSE TRUE END"
        )


def _as_column(name: exp.Expr) -> exp.Expr:
    return exp.Column(this=name.copy()) if isinstance(name, exp.Identifier) else name.copy()
