"""The format "parka"."""

import contextlib
import os
from collections.abc import Iterator
from typing import ClassVar

from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructType

from parka import _arguments as arguments
from parka._arguments import Options
from parka._errors import InvalidArgumentError
from parka.spark import _options, _types
from parka.spark._query import Query
from parka.spark._readers import BatchReader, FilteringReader, StreamReader
from parka.spark._writers import BatchWriter, StreamWriter


def register(spark: SparkSession, options: Options | None = None) -> None:
    """Adds the format "parka" to the session, for batch and streaming reads and writes.

    `options` are defaults for them all, as are the session's settings for stores, Hudi and Parka
    at the time of this call. Neither shows in a query's plan.
    """

    # Spark runs a source in processes that have no session. A local class travels there by value.
    class Registered(_Source):
        defaults = _options.with_session(spark, options)
        folder = os.getcwd()

    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    with _as_active(spark):
        spark.dataSource.register(Registered)


@contextlib.contextmanager
def _as_active(spark: SparkSession) -> Iterator[None]:
    """Spark refuses a name that the thread's active session has, even for another session."""
    if not hasattr(spark, "sparkContext"):  # Spark Connect
        yield
        return
    sessions = spark._jvm.org.apache.spark.sql.SparkSession
    before = sessions.getActiveSession()
    sessions.setActiveSession(spark._jsparkSession)
    try:
        yield
    finally:
        sessions.setActiveSession(before.get() if before.isDefined() else None)


class _Source(DataSource):
    defaults: ClassVar[dict[str, str]]
    folder: ClassVar[str]
    """Where relative paths start. Spark may run a source in a temporary folder."""

    @classmethod
    def name(cls) -> str:
        return "parka"

    def schema(self) -> StructType:
        return _types.to_spark(self._query().schema())

    def reader(self, schema: StructType) -> BatchReader:
        query = self._query()
        kind = FilteringReader if query.pushes_down and not query.is_cdc else BatchReader
        return kind(query, _types.to_arrow(schema))

    def streamReader(self, schema: StructType) -> StreamReader:
        return StreamReader(self._query(), _types.to_arrow(schema))

    def writer(self, schema: StructType, overwrite: bool) -> BatchWriter:
        return BatchWriter(self._path(), self._given(), _types.to_arrow(schema), overwrite)

    def streamWriter(self, schema: StructType, overwrite: bool) -> StreamWriter:
        return StreamWriter(self._path(), self._given(), _types.to_arrow(schema), overwrite)

    def _query(self) -> Query:
        return Query(self._path(), self._given())

    def _given(self) -> dict[str, str]:
        return self.defaults | _options.plain_names(self.options)

    def _path(self) -> str:
        if "path" not in self.options:
            raise InvalidArgumentError("give the path of one table to load(), save() or start()")
        path = arguments.path("path", self.options["path"])
        is_absolute = arguments.table_path(path) == path
        return path if is_absolute else os.path.join(self.folder, path)
