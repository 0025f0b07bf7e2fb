"""The source of a MERGE. One that fits in memory is evaluated once."""

from dataclasses import replace

import pyarrow as pa

from parka.sql import _types as types
from parka.sql._context import Context, final_sql
from parka.sql._scope import Column, Query, Relation, relation_of
from parka.sql._target import select
from parka.sql._values import Value


class MergeSource:
    def __init__(self, context: Context, rows: Relation, common: str) -> None:
        """`common` is the statement's WITH."""
        self._context, self._common, self._alias = context, common, context.alias()
        values = ", ".join(column.value.sql for column in rows.columns)
        self._numbered = Query(
            f"SELECT row_number() OVER (), {values} FROM {rows.sql}",
            ["number", *(column.name for column in rows.columns)],
            [types.BIGINT, *(column.value.type for column in rows.columns)],
        )
        relation = self._numbered.as_relation(self._alias)
        number, *rest = relation.columns
        self.sql = relation.sql
        self.number = number.value.sql
        """Tells the rows apart."""
        self.columns = [
            replace(old, value=new.value, prune=None)
            for old, new in zip(rows.columns, rest, strict=True)
        ]
        self._held: dict[str, pa.ChunkedArray] = {}

    def distinct_rows(
        self, values: dict[str, Value], unique: list[str]
    ) -> pa.Table | pa.RecordBatchReader | None:
        """The values of each row, or None if two rows agree in those that `unique` names."""
        context, query = self._context, select(values, f"FROM {self.sql}", self._common)
        if (rows := context.held(query)) is not None:
            return None if _repeats(rows, unique) else rows
        keys = ", ".join(values[name].sql for name in unique)
        repeats = f"{self._common}SELECT TRUE FROM {self.sql} GROUP BY {keys} HAVING count(*) > 1"
        if context.first_row(Query(repeats, ["found"], [types.BOOLEAN])):
            return None
        return context.reader(query)

    def hold(self) -> None:
        """From now on `sql` reads the rows from memory, if they fit."""
        names = [f"c{i}" for i in range(len(self._numbered.names))]
        query = Query(self._common + self._numbered.sql, names, self._numbered.types)
        if (rows := self._context.held(query)) is None:
            return
        read = final_sql(replace(query, sql=f"SELECT * FROM {self._context.add_input(rows)}"))
        self.sql = relation_of(f"({read})", self._alias, self._numbered.names, query.types).sql
        self._held = {c.value.sql: v for c, v in zip(self.columns, rows.columns[1:], strict=True)}

    def narrow(self, stored: Column, given: Value) -> None:
        """Has the table read only the rows in which `stored` equals `given` of some source row."""
        type = stored.value.type
        is_exact = any(
            is_kind(type) and is_kind(given.type)
            for is_kind in (pa.types.is_integer, pa.types.is_string)
        )
        if is_exact and stored.prune and given.sql in self._held:
            stored.prune("IN", self._held[given.sql].unique().drop_null().cast(type))


def _repeats(rows: pa.Table, names: list[str]) -> bool:
    """A column without repeats spares grouping by all of them."""
    if len(rows[names[0]].unique()) == rows.num_rows:
        return False
    return bool(rows.group_by(names, use_threads=False).aggregate([]).num_rows < rows.num_rows)
