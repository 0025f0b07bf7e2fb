"""ALTER TABLE."""

import os
from typing import Any

from parka._alter import (
    AddColumn,
    CommentColumn,
    DropColumn,
    MoveColumn,
    RenameColumn,
    RetypeColumn,
    SetNullable,
)
from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._changes import drop_partitions, read_partition, read_target
from parka.sql._context import Context
from parka.sql._create import as_options
from parka.sql._cursor import Cursor
from parka.sql._result import Result
from parka.sql._statement import Refusal
from parka.sql._target import Target


def alter(context: Context, cursor: Cursor) -> Result:
    if not cursor.sees("TABLE"):
        cursor.unsupported()
    target = read_target(context, cursor)
    if cursor.take("RENAME TO"):
        return _rename(context, cursor, target)
    if cursor.take("SET TBLPROPERTIES") or cursor.take("SET SERDEPROPERTIES"):
        values = as_options(cursor.properties())
        cursor.finish()
        target.table.set_properties(values)
    elif cursor.take("UNSET TBLPROPERTIES"):
        may_be_missing, names = cursor.take("IF EXISTS"), cursor.group(cursor.property_name)
        cursor.finish()
        known = target.table.properties()
        options = as_options(dict.fromkeys(names, ""))
        if not may_be_missing and (missing := [name for name in options if name not in known]):
            raise Refusal(f"the table has no property {missing[0]}")
        target.table.set_properties(unset=[name for name in options if name in known])
    elif cursor.take("DROP PARTITION") or cursor.take("DROP IF EXISTS PARTITION"):
        specs = [read_partition(context, cursor, target, static=True)]
        while cursor.take(", PARTITION"):
            specs.append(read_partition(context, cursor, target, static=True))
        cursor.take("PURGE")  # The cleaner deletes their files.
        cursor.finish()
        return Result(commit=drop_partitions(context, target, specs))
    elif cursor.sees("ADD PARTITION") or cursor.sees("ADD IF NOT EXISTS"):
        cursor.unsupported("; a partition comes with its first row, so leave this out")
    else:
        changes = _column_changes(cursor, target)
        cursor.finish()
        return Result(commit=target.table.alter(*changes) if changes else None)
    return Result()


def _rename(context: Context, cursor: Cursor, target: Target) -> Result:
    parts = cursor.dotted_name("a table")
    cursor.finish()
    catalog, entry = context.session.catalog, target.entry
    if entry.name == entry.path:
        raise Refusal("a table that is given by its path has no name to change")
    moved = catalog.move(entry, [entry.database, *parts][-2:])
    context.session.forget_tables()
    try:
        context.session.table(moved.path).rename(moved.name)
    except BaseException:
        os.rename(moved.pointer or moved.path, entry.pointer or entry.path)
        raise
    return Result()


def _column_changes(cursor: Cursor, target: Target) -> list[Any]:
    def listed(read: Any) -> list[Any]:
        return cursor.group(read) if cursor.sees("(") else cursor.items(read)

    if cursor.take("ADD COLUMNS") or cursor.take("ADD COLUMN"):
        return listed(lambda: _added(cursor))
    if cursor.take("DROP COLUMNS") or cursor.take("DROP COLUMN"):
        may_be_missing = cursor.take("IF EXISTS")
        paths = listed(lambda: cursor.dotted_name("a column"))
        return [DropColumn(path) for path in paths if not may_be_missing or _exists(target, path)]
    if cursor.take("RENAME COLUMN"):
        path = cursor.dotted_name("a column")
        cursor.expect("TO")
        return [RenameColumn(path, cursor.name("a column"))]
    if cursor.take("ALTER") or cursor.take("CHANGE"):
        cursor.take("COLUMN")
        return _changed(cursor, cursor.dotted_name("a column"))
    cursor.unsupported()


def _exists(target: Target, path: list[str]) -> bool:
    children = dict(target.columns)
    for name in path:
        type = next(
            (type for child, type in children.items() if child.lower() == name.lower()), None
        )
        if type is None:
            return False
        if types.is_map(type):
            children = {"key": type.key_type, "value": type.item_type}
        elif types.is_array(type):
            children = {"element": type.value_type}
        else:
            children = {field.name: field.type for field in type} if types.is_struct(type) else {}
    return True


def _place(cursor: Cursor) -> dict[str, Any]:
    if cursor.take("FIRST"):
        return {"first": True}
    return {"after": cursor.name("a column")} if cursor.take("AFTER") else {}


def _added(cursor: Cursor) -> AddColumn:
    path = cursor.dotted_name("a column")
    field = types.read_field_rest(cursor, path[-1])
    if not field.nullable:
        raise Refusal(
            "a new column is null in old rows, so it cannot be NOT NULL", UnsupportedError
        )
    return AddColumn(path, types.storable(field.type), types.comment_of(field), **_place(cursor))


def _changed(cursor: Cursor, path: list[str]) -> list[Any]:
    changes: list[Any] = []
    name = path[-1]
    if not any(map(cursor.sees, ("TYPE", "COMMENT", "FIRST", "AFTER", "SET", "DROP"))):
        name = cursor.name("TYPE, COMMENT, FIRST, AFTER, or SET or DROP NOT NULL")  # Hive's form
        changes.append(RetypeColumn(path, types.storable(types.read_type(cursor))))
    while not cursor.at_end:
        if cursor.take("TYPE"):
            changes.append(RetypeColumn(path, types.storable(types.read_type(cursor))))
        elif cursor.take("COMMENT"):
            changes.append(CommentColumn(path, cursor.text()))
        elif (drops := cursor.take("DROP NOT NULL")) or cursor.take("SET NOT NULL"):
            changes.append(SetNullable(path, drops))
        elif place := _place(cursor):
            changes.append(MoveColumn(path, **place))
        else:
            cursor.unsupported()
    return changes + [RenameColumn(path, name)] * (name.lower() != path[-1].lower())
