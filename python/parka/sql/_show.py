"""SHOW and DESCRIBE."""

import fnmatch
import re
from collections.abc import Callable

from sqlglot import exp

from parka.sql import _types as types
from parka.sql._changes import matching_partitions, read_partition, read_target
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._query import Queries
from parka.sql._result import Result, listing
from parka.sql._target import LABEL_PREFIX, Target
from parka.sql.functions import FUNCTIONS

_DESCRIPTION = "col_name data_type comment"
# What SHOW CREATE TABLE says in other words, and what a table's own history sets.
_NOT_RECREATED = re.compile(
    r"hoodie\.(table\.(type|recordkey|ordering|precombine|partition\.|name|checksum|create\.schema"
    r"|metadata\.|initial|index\.defs|keygenerator|format|multiple|legacy|timeline\.timezone)|timeline\.|archivelog"
    r"|partition\.metafile|record\.merge\.strategy|compaction\.|database)|parka\.(?!row|compression)"
)


def show(context: Context, cursor: Cursor) -> Result:
    for words, build in _SHOWN.items():
        if cursor.take(words):
            result = build(context, cursor)
            cursor.finish()
            return result
    cursor.unsupported(f"; SHOW takes {', '.join(_SHOWN)}")


def describe(context: Context, cursor: Cursor) -> Result:
    if cursor.take("QUERY") or cursor.sees_query():
        node = cursor.rest()
    else:
        cursor.take("TABLE")
        is_extended = cursor.take("EXTENDED") or cursor.take("FORMATTED")
        if cursor.token.text.lower() not in context.session.views:
            target = read_target(context, cursor)
            cursor.finish()
            return listing(_DESCRIPTION, _description(target, is_extended))
        node = exp.select("*").from_(exp.Table(this=exp.to_identifier(cursor.name())))
        cursor.finish()
    query = Queries(context)(node)
    return listing(
        _DESCRIPTION,
        [(n, types.spark_name(t), None) for n, t in zip(query.names, query.types, strict=True)],
    )


def _description(target: Target, is_extended: bool) -> list[tuple[str, str, str | None]]:
    rows = [(f.name, types.spark_name(f.type), types.comment_of(f)) for f in target.table.schema]
    if partitions := [row for name in target.partition_by for row in rows if row[0] == name]:
        rows += [
            ("# Partition Information", "", ""),
            ("# col_name", "data_type", "comment"),
            *partitions,
        ]
    if is_extended:
        entry = target.entry
        properties = ",".join(f"{name}={value}" for name, value in _properties(target).items())
        details = {
            "Database": entry.database,
            "Table": entry.name,
            "Type": "EXTERNAL" if entry.pointer else "MANAGED",
        }
        details |= {
            "Provider": "hudi",
            "Table Properties": f"[{properties}]",
            "Location": entry.path,
        }
        rows += [
            ("", "", ""),
            ("# Detailed Table Information", "", ""),
            *((k, v, "") for k, v in details.items()),
        ]
    return rows


def _properties(target: Target) -> dict[str, str]:
    short = {
        "type": "mor" if target.is_merge_on_read else "cow",
        "primaryKey": ",".join(target.key),
    }
    short["orderingFields" if len(target.ordering) > 1 else "preCombineField"] = ",".join(
        target.ordering
    )
    stored = {
        name.removeprefix(LABEL_PREFIX): value
        for name, value in sorted(target.properties.items())
        if not _NOT_RECREATED.match(name)
    }
    return {name: value for name, value in short.items() if value} | stored


def _matching(cursor: Cursor) -> Callable[[str], bool]:
    """Spark's pattern: `*` for anything, and `|` between choices."""
    patterns = (
        cursor.text().lower().split("|") if cursor.take("LIKE") or cursor.sees_text() else ["*"]
    )
    return lambda name: any(
        fnmatch.fnmatchcase(name.lower(), pattern.strip()) for pattern in patterns
    )


def _from(cursor: Cursor) -> bool:
    return cursor.take("FROM") or cursor.take("IN")


def _tables(context: Context, cursor: Cursor) -> Result:
    catalog = context.session.catalog
    entries = catalog.tables(cursor.name("a database") if _from(cursor) else catalog.current)
    rows = [(entry.database, entry.name, False) for entry in entries]
    rows += [("", name, True) for name in sorted(context.session.views)]
    matches = _matching(cursor)
    return listing("namespace tableName isTemporary:bool", [row for row in rows if matches(row[1])])


def _views(context: Context, cursor: Cursor) -> Result:
    names = filter(_matching(cursor), sorted(context.session.views))
    return listing("namespace viewName isTemporary:bool", [("", name, True) for name in names])


def _databases(context: Context, cursor: Cursor) -> Result:
    return listing("namespace", zip(filter(_matching(cursor), context.session.catalog.databases())))


def _functions(context: Context, cursor: Cursor) -> Result:
    return listing("function", zip(filter(_matching(cursor), sorted(FUNCTIONS))))


def _columns(context: Context, cursor: Cursor) -> Result:
    _from(cursor)
    return listing("col_name", zip(read_target(context, cursor).columns))


def _partitions(context: Context, cursor: Cursor) -> Result:
    target = read_target(context, cursor)
    if cursor.take("PARTITION"):
        spec = read_partition(context, cursor, target, static=True)
        paths = set(matching_partitions(context, target, spec))
    else:
        paths = {split.partition for split in target.table.scan([]).splits()}
    return listing("partition", zip(sorted(paths - {""})))


def _indexes(context: Context, cursor: Cursor) -> Result:
    _from(cursor)
    indexes = [
        index for index in read_target(context, cursor).table.indexes() if index.type != "files"
    ]
    return listing(
        "index_name index_type col_name", [(i.name, i.type, ",".join(i.columns)) for i in indexes]
    )


def _table_properties(context: Context, cursor: Cursor) -> Result:
    target = read_target(context, cursor)
    properties = _properties(target)
    if not cursor.sees("("):
        return listing("key value", sorted(properties.items()))
    known = target.properties | properties
    return listing(
        "key value", [(name, known.get(name)) for name in cursor.group(cursor.property_name)]
    )


def _create_table(context: Context, cursor: Cursor) -> Result:
    def quoted(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    target = read_target(context, cursor)
    entry, word = target.entry, types.spark_word
    columns = [
        f"{word(f.name)} {types.spark_name(f.type)}{' NOT NULL' * (not f.nullable)}"
        + (f" COMMENT {quoted(comment)}" if (comment := types.comment_of(f)) else "")
        for f in target.table.schema
    ]
    properties = [
        f"{quoted(name)} = {quoted(value)}" for name, value in _properties(target).items()
    ]
    lines = [
        f"CREATE TABLE {word(entry.database)}.{word(entry.name)} (\n  "
        + ",\n  ".join(columns)
        + ")",
        "USING hudi",
    ]
    lines += [f"PARTITIONED BY ({', '.join(map(word, target.partition_by))})"] * bool(
        target.partition_by
    )
    lines += [f"LOCATION {quoted(entry.path)}"] * bool(entry.pointer)
    return listing(
        "createtab_stmt",
        [["\n".join([*lines, "TBLPROPERTIES (\n  " + ",\n  ".join(properties) + ")"])]],
    )


_SHOWN = {
    "TABLES": _tables,
    **dict.fromkeys(["DATABASES", "SCHEMAS", "NAMESPACES"], _databases),
    "COLUMNS": _columns,
    "PARTITIONS": _partitions,
    "INDEXES": _indexes,
    "TBLPROPERTIES": _table_properties,
    "CREATE TABLE": _create_table,
    "VIEWS": _views,
    "FUNCTIONS": _functions,
}
