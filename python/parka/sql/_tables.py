"""What a name or a table function after FROM stands for."""

import datetime
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from parka._errors import UnsupportedError
from parka._table import Table
from parka.sql import _types as types
from parka.sql._casts import cast, entries_of, field_of, implicit, make_struct
from parka.sql._catalog import Entry
from parka.sql._context import Context
from parka.sql._scope import Relation, relation_of
from parka.sql._sources import FILE_FORMATS, arrow_relation, file_relation, table_relation
from parka.sql._statement import Refusal
from parka.sql._values import NULL, Value
from parka.sql.functions import MANY, Call, apply, json_path

_EXPLODING = {
    f"{name}{outer}" for name in ("explode", "posexplode", "inline") for outer in ("", "_outer")
}
GENERATORS = {*_EXPLODING, "stack", "json_tuple"}
_EXTENSIONS = {".parquet": "parquet", ".orc": "orc", ".csv": "csv", ".tsv": "csv"}
_EXTENSIONS |= dict.fromkeys([".json", ".jsonl", ".ndjson"], "json")
_STACKED_ROWS_MAX = 10_000
_GUESSING = {"header": "true", "inferschema": "true", "sep": ""}


def stored_relation(context: Context, parts: Sequence[str], as_of: Value | None = None) -> Relation:
    """Of a table, of format.`path`, or of 'file.ext'."""
    is_path = not re.fullmatch(r"\w+", parts[-1])
    extension = os.path.splitext(parts[-1].lower().removesuffix(".gz"))[1]
    if len(parts) == 2 and parts[0].lower() in FILE_FORMATS and is_path and not as_of:
        return file_relation(context, parts[0].lower(), parts[1], {})
    if len(parts) == 1 and extension in _EXTENSIONS and not as_of:
        options = _GUESSING | ({"sep": "\t"} if extension == ".tsv" else {})
        return file_relation(
            context,
            _EXTENSIONS[extension],
            parts[0],
            options if _EXTENSIONS[extension] == "csv" else {},
        )
    entry = (
        entry_named(context, parts[0])
        if len(parts) == 1 and "/" in parts[0]
        else context.session.catalog.get(parts)
    )
    query = {"as_of": instant_text(context, as_of)} if as_of else {}
    return entry_relation(context, entry, **query)


def entry_relation(context: Context, entry: Entry, **query: object) -> Relation:
    relation = table_relation(context, context.session.table(entry.path), entry.name, **query)
    table = (entry.database, entry.name.lower())
    return Relation(relation.sql, [replace(column, table=table) for column in relation.columns])


def entry_named(context: Context, text: str) -> Entry:
    """Of a table's name or path in quotes."""
    if "/" in text:
        return Entry("hudi", text, text)
    return context.session.catalog.get([part.strip("`") for part in text.split(".")])


def instant_text(context: Context, value: Value) -> str:
    """Text is the timeline's time, as in Hudi. A timestamp is an instant."""
    found = context.evaluate(cast(value, types.TIMESTAMP) if types.is_moment(value.type) else value)
    if isinstance(found, datetime.datetime):
        return found.isoformat(timespec="milliseconds")
    if not isinstance(found, str | int) or found == "":
        raise Refusal("expected an instant, a date, or a date and time")
    return str(found)


def function_relation(
    context: Context, name: str, arguments: list[Value], *, outer: bool = False
) -> Relation:
    call = Call(name, arguments)
    if name in _EXPLODING:
        if len(call) != 1:
            raise Refusal(f"{name} takes 1 argument, not {len(call)}")
        return _generated(context, name, call[0], outer or name.endswith("_outer"))
    if name not in _FUNCTIONS:
        raise Refusal(f"the table function {name} is not supported", UnsupportedError)
    least, most, build = _FUNCTIONS[name]
    call.check_count(least, most)
    return build(context, call)


def _generated(context: Context, name: str, items: Value, outer: bool) -> Relation:
    is_map = types.is_map(items.type) and not name.startswith("inline")
    items = entries_of(items) if is_map else items
    spreads = is_map or name.startswith("inline")
    if not types.is_array(items.type) or (spreads and not types.is_struct(items.type.value_type)):
        raise Refusal(f"{name} cannot take {types.spark_name(items.type)}")
    padded = (
        f"CASE WHEN len({items.sql}) > 0 THEN {items.sql} ELSE [NULL] END" if outer else items.sql
    )
    sql = f"LATERAL (SELECT CAST(unnest(range(len({items.sql}))) AS INTEGER), unnest({padded}))"
    relation = relation_of(sql, context.alias(), ["pos", "col"], [types.INT, items.type.value_type])
    place, item = relation.columns
    fields = (
        [
            replace(item, name=f.name, value=field_of(item.value, i))
            for i, f in enumerate(item.value.type)
        ]
        if spreads
        else [item]
    )
    return Relation(relation.sql, [place, *fields] if name.startswith("pos") else fields)


def _inline(context: Context, rows: Sequence[Sequence[Value]], prefix: str) -> Relation:
    structs = [make_struct([(f"{prefix}{i}", cell) for i, cell in enumerate(row)]) for row in rows]
    return _generated(context, "inline", apply("array", *structs), outer=False)


def _stack(context: Context, call: Call) -> Relation:
    count, cells = call.constant(0, int), call.arguments[1:]
    if not 1 <= count <= _STACKED_ROWS_MAX:
        raise Refusal(f"stack makes 1 to {_STACKED_ROWS_MAX:,} rows")
    width = -(-len(cells) // count)
    cells += [NULL] * (count * width - len(cells))
    return _inline(context, [cells[i : i + width] for i in range(0, len(cells), width)], "col")


def _json_tuple(context: Context, call: Call) -> Relation:
    text = call.sql(0, types.STRING)
    paths = (json_path(call.constant(i, str)) for i in range(1, len(call)))
    row = [Value(f"spark_json_text(TRY(json_extract({text}, {p})))", types.STRING) for p in paths]
    return _inline(context, [row], "c")


def _range(context: Context, call: Call) -> Relation:
    bounds = ", ".join(implicit(value, types.BIGINT).sql for value in call.arguments[:3])
    return relation_of(f"range({bounds})", context.alias(), ["id"], [types.BIGINT])


def _mode(call: Call, choices: list[str], default: str | None = None) -> str:
    mode: str = call.constant(1, str, default).lower()
    if mode not in choices:
        raise Refusal(f"the second argument of {call.name} is {' or '.join(map(repr, choices))}")
    return mode


def _hudi_query(context: Context, call: Call) -> Relation:
    mode = _mode(call, ["snapshot", "read_optimized"], "snapshot")
    return entry_relation(
        context, entry_named(context, call.constant(0, str)), read_optimized=mode != "snapshot"
    )


def _hudi_table_changes(context: Context, call: Call) -> Relation:
    entry = entry_named(context, call.constant(0, str))
    since, *until = (instant_text(context, value) for value in call.arguments[2:])
    if _mode(call, ["latest_state", "cdc"]) == "latest_state":
        return entry_relation(context, entry, since=since, until=until[0] if until else None)
    return _cdc_relation(
        context, context.session.table(entry.path), since, until[0] if until else None
    )


def _cdc_relation(context: Context, table: Table, since: str, until: str | None) -> Relation:
    """Hudi gives the images as JSON text."""
    scan = table.changes(since, until, cdc=True)
    context.positions.setdefault(table.path, table.scan(filter="false").position)
    relation = arrow_relation(context, scan, scan.schema)
    columns = [
        replace(c, value=Value(f"CAST(to_json({c.value.sql}) AS VARCHAR)", pa.string()))
        if types.is_struct(c.value.type)
        else c
        for c in relation.columns
    ]
    return Relation(relation.sql, columns)


def _read(context: Context, call: Call) -> Relation:
    format = call.name.removeprefix("read_")
    return file_relation(
        context, format, call.constant(0, str), _GUESSING if format == "csv" else {}
    )


_FUNCTIONS: dict[str, tuple[int, int, Callable[[Context, Call], Relation]]] = {
    "stack": (2, MANY, _stack),
    "json_tuple": (2, MANY, _json_tuple),
    "range": (1, 4, _range),
    "hudi_query": (1, 2, _hudi_query),
    "hudi_table_changes": (3, 4, _hudi_table_changes),
    **{f"read_{format}": (1, 1, _read) for format in FILE_FORMATS},
}
