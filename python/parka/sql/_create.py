"""CREATE and DROP of tables, databases, indexes and temporary views."""

import contextlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
from sqlglot import exp

from parka import _arguments as arguments
from parka._datasets import META_COLUMNS
from parka._errors import Error, TableNotFoundError, UnsupportedError
from parka._table import Table, write
from parka.sql import _types as types
from parka.sql._casts import cast
from parka.sql._catalog import Entry
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._query import Queries
from parka.sql._result import Result
from parka.sql._scope import Query
from parka.sql._session import INSERT_SETTINGS, SQL_PATHS, FileView, QueryView, View
from parka.sql._sources import FILE_FORMATS, file_relation
from parka.sql._statement import Refusal
from parka.sql._target import LABEL_PREFIX, select

_SHORT_NAMES = {
    "type": "hoodie.table.type",
    "primarykey": "hoodie.table.recordkey.fields",
    "precombinefield": "hoodie.table.ordering.fields",
    "orderingfields": "hoodie.table.ordering.fields",
    "payloadclass": "hoodie.compaction.payload.class",
    "recordmergemode": "hoodie.record.merge.mode",
}
_TABLE_TYPES = {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}
_HIVE_STYLE = "hoodie.datasource.write.hive_style_partitioning"
_INDEX_TYPES = {"secondary_index", "record_index", "column_stats", "bloom_filters"}


@dataclass
class _Definition:
    fields: list[pa.Field] = field(default_factory=list)
    format: str = "hudi"
    partition_by: list[str] = field(default_factory=list)
    location: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    query: exp.Expr | None = None


def create(context: Context, cursor: Cursor) -> Result:
    replaces = cursor.take("OR REPLACE")
    if cursor.take("TEMPORARY VIEW") or cursor.take("TEMP VIEW"):
        return _create_view(context, cursor, replaces)
    if replaces or cursor.sees("VIEW"):
        cursor.unsupported("; a view must be TEMPORARY, and only a view can be replaced")
    if cursor.take("DATABASE") or cursor.take("SCHEMA") or cursor.take("NAMESPACE"):
        may_exist, name = cursor.take("IF NOT EXISTS"), cursor.name("a database")
        if cursor.take("COMMENT"):
            cursor.text()
        cursor.finish()
        if name.lower() not in context.session.catalog.databases():
            context.session.catalog.create_database(name)
        elif not may_exist:
            raise Refusal(f"the database {name} exists already")
        return Result()
    if cursor.take("INDEX"):
        return _create_index(context, cursor)
    if not cursor.take("TABLE") and not cursor.take("EXTERNAL TABLE"):
        cursor.unsupported()
    may_exist, parts = cursor.take("IF NOT EXISTS"), cursor.dotted_name("a table")
    named_at, definition = cursor.previous, _read_definition(context, cursor)
    if may_exist and context.session.catalog.find(parts):
        return Result()
    try:
        entry = context.session.catalog.new_entry(parts, definition.location)
    except Refusal as refusal:
        cursor.fail(str(refusal), refusal.kind, named_at)
    if definition.format in FILE_FORMATS:
        return _create_plain_table(context, entry, definition, may_exist)
    return _create_table(context, entry, definition)


def drop(context: Context, cursor: Cursor) -> Result:
    session = context.session
    kinds = ("TABLE", "VIEW", "INDEX", "DATABASE", "SCHEMA", "NAMESPACE")
    kind = next((word for word in kinds if cursor.take(word)), None) or cursor.unsupported()
    may_be_missing, parts = cursor.take("IF EXISTS"), cursor.dotted_name()
    if kind == "INDEX":
        return _drop_index(context, cursor, parts[-1], may_be_missing)
    is_forced = cursor.take("PURGE" if kind == "TABLE" else "CASCADE")
    cursor.take("RESTRICT")
    cursor.finish()
    name = ".".join(parts).lower()
    if kind in ("TABLE", "VIEW") and name in session.views:
        del session.views[name]
    elif kind == "VIEW":
        if not may_be_missing:
            raise Refusal(f"there is no view {name}")
    elif kind != "TABLE":
        if not may_be_missing or name in session.catalog.databases():
            session.catalog.drop_database(name, cascade=is_forced)
    elif may_be_missing and len(parts) > 1 and parts[-2].lower() not in session.catalog.databases():
        pass
    elif entry := session.catalog.find(parts):
        session.catalog.drop(entry, purge=is_forced)
    elif not may_be_missing:
        raise Refusal(f"there is no table {name} in the warehouse", TableNotFoundError)
    session.forget_tables()
    return Result()


def as_options(properties: Mapping[str, str]) -> dict[str, str]:
    """TBLPROPERTIES under Hudi's own names."""
    options: dict[str, str] = {}
    for name, value in properties.items():
        option = _SHORT_NAMES.get(name.lower(), name)
        value = _TABLE_TYPES.get(value.lower(), value) if option == "hoodie.table.type" else value
        if option in INSERT_SETTINGS:
            if value and value.lower() not in INSERT_SETTINGS[option]:
                choices = " or ".join(INSERT_SETTINGS[option])
                raise Refusal(f"{name} can only be {choices}", UnsupportedError)
            option = LABEL_PREFIX + option
        if options.setdefault(option, value) != value:
            raise Refusal(f"{name} contradicts another property; give one")
    return options


def create_from(
    context: Context,
    entry: Entry,
    query: Query,
    partition_by: list[str],
    options: Mapping[str, str],
) -> Result:
    """Loads without looking at keys, as Hudi does. A failure leaves no table."""
    relation = query.as_relation(context.alias())
    values = {
        c.name: cast(c.value, types.storable(c.value.type))
        for c in relation.columns
        if c.name not in META_COLUMNS
    }
    if len({name.lower() for name in values}) != sum(
        name not in META_COLUMNS for name in query.names
    ):
        raise Refusal("two columns have one name; rename one with AS")
    partition_by = _spelled(list(values), partition_by)
    values = {name: values[name] for name in _partitions_last(list(values), partition_by)}
    rows = context.reader(select(values, f"FROM {relation.sql}"))
    return Result(
        commit=write(entry.path, rows, "bulk_insert", partition_by=partition_by, options=options)
    )


def _read_definition(context: Context, cursor: Cursor) -> _Definition:
    definition = _Definition()
    if cursor.sees("(") and not cursor.sees_query():
        definition.fields = cursor.group(lambda: types.read_field(cursor))

    def partition_column() -> str:
        name = cursor.name("a column")
        if cursor.sees("("):
            cursor.unsupported("; partitions are by plain columns")
        if not cursor.sees(",") and not cursor.sees(")"):
            definition.fields.append(types.read_field_rest(cursor, name))
        return name

    while not cursor.at_end:
        if cursor.take("USING"):
            start, definition.format = cursor.token, ".".join(cursor.dotted_name("hudi")).lower()
            if definition.format not in ("hudi", "org.apache.hudi", *FILE_FORMATS):
                formats = ", ".join(FILE_FORMATS)
                cursor.fail(f"the formats are hudi, {formats}", UnsupportedError, start)
        elif cursor.take("PARTITIONED BY"):
            definition.partition_by = cursor.group(partition_column)
        elif cursor.take("OPTIONS") or cursor.take("TBLPROPERTIES"):
            definition.properties |= cursor.properties()
        elif cursor.take("LOCATION"):
            definition.location = cursor.text()
        elif cursor.take("COMMENT"):
            definition.properties["comment"] = cursor.text()
        elif cursor.take("AS") or cursor.sees_query():
            definition.query = cursor.rest()
        else:
            cursor.unsupported()
    location = definition.properties.pop("path", definition.location)
    definition.location = None if location is None else arguments.table_path(location)
    return definition


def _create_plain_table(
    context: Context, entry: Entry, definition: _Definition, may_exist: bool
) -> Result:
    """Hudi's examples load from such tables, but only Hudi tables are written and kept."""
    note, format = logging.getLogger("parka").warning, definition.format
    if definition.location is None:
        result = _create_table(context, entry, replace(definition, properties={}))
        note("%s is stored as a Hudi table without a key, not as plain %s", entry.name, format)
        return result
    if definition.fields or definition.query is not None:
        raise Refusal(
            f"a {format} table with a LOCATION is only read, and its files give its columns",
            UnsupportedError,
        )
    views = context.session.views
    if entry.name in views and not may_exist:
        raise Refusal(f"the view {entry.name} exists already")
    options = {name.lower(): value for name, value in definition.properties.items()}
    file_relation(context, format, entry.path, options)
    views.setdefault(entry.name, FileView(format, entry.path, options))
    note("%s is a temporary view of its files, which ends with this session", entry.name)
    return Result()


def _create_table(context: Context, entry: Entry, definition: _Definition) -> Result:
    session = context.session
    given = as_options(definition.properties)
    labels = {
        name: value
        for name, value in given.items()
        if not name.startswith(("hoodie.", "parka.", "spark."))
    }
    options = session.options | {name: value for name, value in given.items() if name not in labels}
    session.forget_tables()
    with contextlib.suppress(TableNotFoundError):
        table = Table(entry.path, options)
        _check_existing(table, definition)
        if settings := {n: value for n, value in labels.items() if n.startswith(LABEL_PREFIX)}:
            table.set_properties(settings)
        session.catalog.add(entry)
        return Result()

    options = {_HIVE_STYLE: "true", SQL_PATHS: "true", "hoodie.table.name": entry.name} | options
    if definition.query is not None:
        if definition.fields:
            raise Refusal("with AS SELECT, the query gives the columns")
        result = create_from(
            context, entry, Queries(context)(definition.query), definition.partition_by, options
        )
    elif definition.fields:
        fields = [
            f.with_type(types.storable(f.type))
            for f in definition.fields
            if f.name not in META_COLUMNS
        ]
        names = [f.name for f in fields]
        partition_by = _spelled(names, definition.partition_by)
        order = _partitions_last(names, partition_by)
        fields.sort(key=lambda f: order.index(f.name))
        Table.create(entry.path, pa.schema(fields), partition_by=partition_by, options=options)
        result = Result()
    else:
        raise Refusal(
            f"there is no table at {entry.path}; to create one, list its columns",
            TableNotFoundError,
        )
    try:
        if labels:
            session.table(entry.path).set_properties(labels)
        session.catalog.add(entry)
    except (Error, KeyboardInterrupt):
        with contextlib.suppress(Error, Refusal):
            session.catalog.drop(entry, purge=True)
        raise
    return result


def _check_existing(table: Table, definition: _Definition) -> None:
    """Opening it has checked the properties."""
    if definition.query is not None:
        raise Refusal(f"{table.path} is a table already; give another LOCATION, or use INSERT")
    stored = {f.name.lower(): types.from_arrow(f.type) for f in table.schema}
    given = {
        f.name.lower(): types.from_arrow(types.storable(f.type))
        for f in definition.fields
        if f.name not in META_COLUMNS
    }
    partitions = [name.lower() for name in table._native.spec().partition_by]
    if given not in ({}, stored) or [name.lower() for name in definition.partition_by] not in (
        [],
        partitions,
    ):
        raise Refusal(f"{table.path} is a table with other columns or partitions; leave them out")


def _spelled(columns: list[str], names: list[str]) -> list[str]:
    by_lower = {column.lower(): column for column in columns}
    return [by_lower.get(name.lower(), name) for name in names]


def _partitions_last(columns: list[str], partition_by: list[str]) -> list[str]:
    """As Spark orders them, which is what an INSERT without names goes by."""
    return [c for c in columns if c not in partition_by] + [c for c in partition_by if c in columns]


def _create_view(context: Context, cursor: Cursor, replaces: bool) -> Result:
    views, name = context.session.views, cursor.name("a view").lower()
    if name in views and not replaces:
        raise Refusal(f"the view {name} exists already; write CREATE OR REPLACE")
    view: View
    if cursor.take("USING"):
        format = cursor.name("a format").lower()
        if format not in FILE_FORMATS:
            raise Refusal(f"the formats are {', '.join(FILE_FORMATS)}", UnsupportedError)
        cursor.expect("OPTIONS")
        options = {option.lower(): value for option, value in cursor.properties().items()}
        cursor.finish()
        view = FileView(format, arguments.table_path(options.pop("path", "")), options)
        file_relation(context, view.format, view.path, view.options)
    else:
        names = cursor.group(cursor.name) if cursor.sees("(") else []
        cursor.expect("AS")
        view = QueryView(context.statement, cursor.rest(), names, views.get(name))
        Queries(context).view(name, view)
    views[name] = view
    return Result()


def _indexed_table(context: Context, cursor: Cursor) -> Table:
    cursor.expect("ON")
    cursor.take("TABLE")
    return context.session.table(context.session.catalog.get(cursor.dotted_name("a table")).path)


def _stored_index(table: Table, name: str) -> str | None:
    names = {name.lower(), f"secondary_index_{name.lower()}"}
    return next((index.name for index in table.indexes() if index.name.lower() in names), None)


def _create_index(context: Context, cursor: Cursor) -> Result:
    may_exist, name = cursor.take("IF NOT EXISTS"), cursor.name("an index")
    table = _indexed_table(context, cursor)
    kind: Any = name.lower() if name.lower() == "record_index" else "secondary_index"
    kind = cursor.name("a kind of index").lower() if cursor.take("USING") else kind
    if kind not in _INDEX_TYPES:
        raise Refusal(f"the kinds of index are {', '.join(sorted(_INDEX_TYPES))}", UnsupportedError)
    columns = cursor.group(lambda: ".".join(cursor.dotted_name("a column")))
    options = cursor.properties() if cursor.take("OPTIONS") else {}
    cursor.finish()
    if {options.pop(word, "identity") for word in ("expr", "func")} != {"identity"}:
        raise Refusal(
            "an index of an expression is not supported; index the column", UnsupportedError
        )
    is_secondary = kind == "secondary_index"
    if kind != "column_stats" and _stored_index(table, name if is_secondary else kind):
        if may_exist:
            return Result()
        raise Refusal(f"the index {name} exists already")
    keys = [key.lower() for key in table._native.spec().key]
    if kind in ("record_index", "bloom_filters") and sorted(c.lower() for c in columns) != sorted(
        keys
    ):
        raise Refusal(f"{kind} is of the table's key, which is ({', '.join(keys)})")
    takes_columns = kind in ("secondary_index", "column_stats")
    if kind == "column_stats":  # A table has one such index, which grows.
        known = [
            column for index in table.indexes() if index.type == kind for column in index.columns
        ]
        columns = list(dict.fromkeys([*known, *_spelled(known, columns)]))
    table.create_index(
        kind,
        columns if takes_columns else None,
        name=name if is_secondary else None,
        options=options,
    )
    return Result()


def _drop_index(context: Context, cursor: Cursor, name: str, may_be_missing: bool) -> Result:
    table = _indexed_table(context, cursor)
    cursor.finish()
    if stored := _stored_index(table, name):
        table.drop_index(stored)
    elif not may_be_missing:
        raise Refusal(f"there is no index {name}; SHOW INDEXES lists them")
    return Result()
