"""Writes and services whose every step but the commit runs on executors."""

import functools
from typing import Literal

from pyspark.sql import DataFrame, SparkSession

from parka import _arguments as arguments
from parka import distributed
from parka._arguments import Names, Options, Path
from parka._callbacks import OnCommit
from parka._errors import InvalidArgumentError, UnsupportedError
from parka._results import Commit
from parka._table import Table
from parka.spark import _operations, _options, _types
from parka.spark._runner import Executors


def write(
    df: DataFrame,
    path: Path,
    op: str | None = None,
    *,
    key: Names | None = None,
    ordering: Names | None = None,
    partition_by: Names | None = None,
    type: Literal["cow", "mor"] | None = None,
    table_version: int | None = None,
    index: str | None = None,
    buckets: int | None = None,
    sort_by: Names | None = None,
    options: Options | None = None,
    mode: str = "append",
    on_commit: OnCommit | None = None,
) -> Commit:
    """Like `parka.write`, in one commit, for a frame that may be partitioned in any way.

    `op` is also taken in Hudi's spelling. Without it, the option hoodie.datasource.write.operation
    decides, and then it is "upsert". `mode` is one of Spark's save modes. The frame is computed
    once, or again after a conflict with another writer. Plain Parquet files may be read twice.
    """
    if not isinstance(df, DataFrame):
        arguments.refuse("df", "a Spark DataFrame", df)
    if df.isStreaming:
        raise InvalidArgumentError(
            'write a stream with writeStream.format("parka") or foreachBatch'
        )
    _refuse_connect(df.sparkSession)
    location = arguments.table_path(path)
    given = _options.with_session(df.sparkSession, options)
    operation = _operations.resolve(location, op, mode, given)
    if operation is None:
        return _operations.NO_COMMIT
    if operation.name == "delete_partition":
        return _operations.delete_partitions(location, operation, on_commit)
    df = df.drop(*_operations.unused_columns(location, given, df.columns))
    schema = _types.to_arrow(df.schema)
    executors = Executors(df.sparkSession, given)
    return distributed.write(
        executors.runner(),
        location,
        schema,
        functools.partial(executors.run_on_input, df, schema, location),
        operation.name,
        key=key,
        ordering=ordering,
        partition_by=partition_by,
        type=type,
        table_version=table_version,
        index=index,
        buckets=buckets,
        sort_by=sort_by,
        options=operation.options,
        on_commit=on_commit,
    )


def table(spark: SparkSession, path: Path, options: Options | None = None) -> Table:
    """A handle whose compactions, clusterings and index builds run on the session's executors."""
    if not hasattr(spark, "conf"):
        arguments.refuse("spark", "a SparkSession", spark)
    _refuse_connect(spark)
    given = _options.with_session(spark, options)
    runner = Executors(spark, given).runner()
    return distributed.running_on(runner, path, _options.for_engine(given))


def _refuse_connect(spark: SparkSession) -> None:
    if not hasattr(spark, "sparkContext"):
        raise UnsupportedError(
            "a Spark Connect session cannot run Parka's tasks; use a classic one, as "
            "spark-submit gives with spark.api.mode=classic"
        )
