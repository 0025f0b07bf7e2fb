"""SET, RESET, USE and REFRESH."""

from parka._errors import Error
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._result import Result, listing
from parka.sql._session import TIME_ZONE
from parka.sql._statement import SECRET


def set_option(context: Context, cursor: Cursor) -> Result:
    session, start = context.session, cursor.token
    if cursor.take("TIME ZONE"):
        name, value = TIME_ZONE, "LOCAL" if cursor.take("LOCAL") else cursor.text()
        cursor.finish()
        sets = "="
    else:
        name, sets, value = (
            _unquoted(part.strip()) for part in cursor.rest_as_written().partition("=")
        )
    if sets:
        try:
            session.set(name, value)
        except Error as error:
            if SECRET.search(name):  # Its line must not be shown.
                raise
            cursor.fail(str(error), type(error), start)
    known = {TIME_ZONE: session.zone} | session.settings
    names = sorted(known) if name in ("", "-v") else [name]
    result = listing(
        "key value",
        [(n, "***" if SECRET.search(n) else known.get(n, "<undefined>")) for n in names],
    )
    result._is_echo = bool(sets)
    return result


def reset(context: Context, cursor: Cursor) -> Result:
    context.session.reset(_unquoted(cursor.rest_as_written()) or None)
    return Result()


def use(context: Context, cursor: Cursor) -> Result:
    _ = cursor.take("DATABASE") or cursor.take("SCHEMA") or cursor.take("NAMESPACE")
    name = cursor.name("a database")
    cursor.finish()
    context.session.catalog.folder_of(name)
    context.session.catalog.current = name.lower()
    return Result()


def refresh(context: Context, cursor: Cursor) -> Result:
    """Every statement sees the latest commit anyway."""
    cursor.take("TABLE")
    context.session.catalog.get(cursor.dotted_name("a table"))
    cursor.finish()
    return Result()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text
