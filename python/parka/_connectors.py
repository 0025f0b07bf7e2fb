"""The methods of a table that hand it to other query engines."""

from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from parka import _arguments as arguments
from parka._arguments import Time
from parka._scan import require

if TYPE_CHECKING:
    import duckdb
    import polars

    from parka._table import Table


class Connectors:
    """Part of `Table`. Nothing is read until a query runs, and then only the columns and files that
    it needs, of the table as it then is. The arguments are as in `scan`.
    """

    def to_duckdb(
        self,
        connection: "duckdb.DuckDBPyConnection | None" = None,
        *,
        as_of: Time | None = None,
        read_optimized: bool = False,
        meta: bool = False,
    ) -> "duckdb.DuckDBPyRelation":
        """A relation of `connection`, or of DuckDB's default one."""
        library = require("duckdb", "to_duckdb")
        from parka._datasets import ScanDataset

        schema, plan = self._planner(as_of, read_optimized, meta)
        dataset = ScanDataset(schema, lambda columns, filter: plan(columns, "", filter))
        return (
            connection or cast("duckdb.DuckDBPyConnection", library.default_connection())
        ).from_arrow(dataset)

    def scan_polars(
        self, *, as_of: Time | None = None, read_optimized: bool = False, meta: bool = False
    ) -> "polars.LazyFrame":
        """A lazy frame."""
        require("polars", "scan_polars")
        from parka._polars import lazy_frame

        return lazy_frame(*self._planner(as_of, read_optimized, meta))

    def _planner(
        self, as_of: Time | None, read_optimized: bool, meta: bool
    ) -> tuple[pa.Schema, Any]:
        from parka._datasets import plan_scan  # which takes a while to import

        table = cast("Table", self)
        schema = table.scan(None, "false", as_of, read_optimized, meta).schema
        time = arguments.optional_time("as_of", as_of)
        return schema, lambda *selection: plan_scan(
            table, *selection, as_of=time, read_optimized=bool(read_optimized)
        )
