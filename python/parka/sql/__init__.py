"""Hudi's Spark SQL. sqlglot parses it, DuckDB runs its queries, and the engine does all writing."""

from parka._errors import UnsupportedError

try:
    import duckdb  # noqa: F401
    import sqlglot  # noqa: F401
except ImportError as _error:
    raise UnsupportedError(
        f"SQL needs {_error.name}: install Parka with its `sql` extra, as in pip install '.[sql]'"
    ) from _error

from parka.sql._connection import Connection
from parka.sql._result import Result

__all__ = ["Connection", "Result"]
