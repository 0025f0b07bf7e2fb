"""Running statements."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import pyarrow as pa

from parka import _arguments as arguments
from parka import _data
from parka._arguments import Options, Path
from parka._errors import InvalidArgumentError, UnsupportedError
from parka.sql import _alter, _changes, _create, _explain, _merge, _settings, _show, procedures
from parka.sql._context import Context, bind_parameters, schema_of
from parka.sql._cursor import Cursor
from parka.sql._query import Queries
from parka.sql._result import Result
from parka.sql._session import DataView, Session
from parka.sql._statement import Refusal, Statement, split
from parka.sql._values import Parameters

# sqlglot takes about twenty frames for each level of parentheses.
_FRAMES_MIN = 3_000
_CHANGES = ("UPDATE", "DELETE", "MERGE")
_STATEMENTS: dict[str, Callable[[Context, Cursor], Result]] = {
    "ALTER": _alter.alter,
    "CALL": procedures.call,
    "CREATE": _create.create,
    "DELETE": _changes.delete,
    "DESC": _show.describe,
    "DESCRIBE": _show.describe,
    "DROP": _create.drop,
    "EXPLAIN": _explain.explain,
    "INSERT": _changes.insert,
    "MERGE": _merge.merge,
    "REFRESH": _settings.refresh,
    "RESET": _settings.reset,
    "SET": _settings.set_option,
    "SHOW": _show.show,
    "TRUNCATE": _changes.truncate,
    "UPDATE": _changes.update,
    "USE": _settings.use,
}


class Connection:
    """A SQL session on a warehouse folder. Threads may share one, and then take turns."""

    def __init__(self, warehouse: Path = ".", options: Options | None = None) -> None:
        """Creates the folder if it is missing. `options` are as if given by SET."""
        self._session: Session | None = Session(
            arguments.table_path(warehouse), arguments.options(options)
        )
        self._lock = threading.RLock()

    @property
    def warehouse(self) -> str:
        return self._open().catalog.warehouse

    def sql(self, text: str, parameters: Parameters | None = None) -> Result:
        """Runs the statements in `text`, and returns the result of the last.

        `parameters` is a list with a value for each `?` of one statement, or a dict for each
        `:name`. They are values, and never become SQL.
        """
        statements = list(split(arguments.text("the SQL", text)))
        if not statements:
            raise InvalidArgumentError("the SQL holds no statement")
        for statement in statements[:-1]:
            self._run(statement, parameters)
        return self._run(statements[-1], parameters)

    def run_script(self, text: str, origin: str = "") -> Iterator[Result]:
        """Runs each statement when its result is asked for. Errors name `origin`, a file."""
        return (
            self._run(statement) for statement in split(arguments.text("the SQL", text), origin)
        )

    def register(self, name: str, data: Any) -> None:
        """Makes a temporary view of an Arrow table, a data frame, a list of dicts or the like."""
        with _data.converting("data"):
            rows = pa.table(_data.as_arrow(data, lambda: None))
        self._open().views[arguments.text("name", name).lower()] = DataView(rows)

    def close(self) -> None:
        """Results that have not been read can no longer be."""
        with self._lock:
            session, self._session = self._session, None
            if session is not None:
                session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"parka.connect({self.warehouse!r})"
            if self._session
            else "<closed parka.sql.Connection>"
        )

    def _open(self) -> Session:
        if self._session is None:
            raise InvalidArgumentError("the connection is closed")
        return self._session

    def _run(self, statement: Statement, parameters: Parameters | None = None) -> Result:
        cursor = Cursor(statement)
        with self._lock, _pointing(cursor):
            context = Context(self._open(), statement, bind_parameters(statement, parameters))
            if cursor.sees("WITH"):  # which may come before a change
                ahead = Cursor(statement)
                common = ahead.take_until("SELECT", "INSERT", *_CHANGES)
                if ahead.take("INSERT"):
                    return _changes.insert(context, ahead, common)
                if ahead.written(ahead.previous) == ")" and (
                    word := next(filter(ahead.take, _CHANGES), None)
                ):
                    return _STATEMENTS[word](context, ahead)
            if cursor.sees_query():
                query = Queries(context)(cursor.rest())
                context.check(query)
                return Result(schema_of(query), lambda: context.batches(query))
            for word, run in _STATEMENTS.items():
                if cursor.take(word):
                    return run(context, cursor)
            cursor.unsupported(f"; a statement starts with SELECT, {', '.join(_STATEMENTS)}")


@contextlib.contextmanager
def _pointing(cursor: Cursor) -> Iterator[None]:
    if sys.getrecursionlimit() < _FRAMES_MIN:
        sys.setrecursionlimit(_FRAMES_MIN)
    try:
        yield
    except Refusal as refusal:
        cursor.fail(str(refusal), refusal.kind, cursor.previous)
    except RecursionError:
        cursor.fail(
            "the statement nests too deeply; take it apart",
            UnsupportedError,
            cursor.statement.tokens[0],
        )
