"""Hands a frame's rows to Python in Arrow batches of bounded size.

Spark bounds a batch by measuring all of it again after each row, which takes longer than reading
and converting the rows. So where a row's size is cheap to compute, batches are cut by their count
of rows alone, and a large row is followed by as many empty ones as it takes the room of.
"""

import contextlib
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession, types

_MAX_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_MAX_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_UNMEASURED = str(2**31 - 1)
_ROWS = 10_000
# For the fixed-width parts of a batch, and again for its strings: together, Spark's default.
_BYTES = 32 << 20
_WIDEST_VALUE = 16
_FILLER = "filler"
_SCALARS = (types.AtomicType, types.NullType)
_VARYING = (types.StringType, types.CharType, types.VarcharType, types.BinaryType)

Batches = Iterator[pa.RecordBatch]


def consume(frame: DataFrame, task: Callable[[Batches], bytes]) -> list[bytes]:
    """What `task` makes of each partition. Columns keep their order, but not their names."""
    # mapInArrow looks columns up by name, and takes a dot for a step into a struct.
    rows = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
    leaves = [leaf for f in rows.schema for leaf in _leaves(f.name, f.dataType)]
    session = frame.sparkSession
    settings = {}
    if count := _rows_in_a_batch(frame, [kind for _, kind in leaves]):
        settings = {_MAX_ROWS: str(count), _MAX_BYTES: _UNMEASURED}
        rows = _with_fillers(rows, leaves, _BYTES // count)

    def run(batches: Batches) -> Batches:
        result = task(map(_without_fillers, batches))
        # A task that refuses a row stops reading, and Spark would wait to hand over the rest.
        for _ in batches:
            pass
        yield pa.record_batch({"result": [result]})

    with _for_this_thread(session.sparkContext, settings):
        return [row.result for row in rows.mapInArrow(run, "result binary").collect()]


def _leaves(column: str, kind: types.DataType) -> Iterator[tuple[str, types.DataType]]:
    """Each as SQL, since building a Column takes several calls into the JVM."""
    # Spark cannot single out a field whose name differs from another's only in case.
    if isinstance(kind, types.StructType) and len({f.name.lower() for f in kind}) == len(kind):
        for field in kind:
            yield from _leaves(f"{column}.`{field.name.replace('`', '``')}`", field.dataType)
    else:
        yield column, kind


def _rows_in_a_batch(frame: DataFrame, leaves: list[types.DataType]) -> int:
    """0 where the measuring is left to Spark. The session's own settings stand."""
    session = frame.sparkSession
    is_flat = leaves and all(isinstance(kind, _SCALARS) for kind in leaves)
    if not is_flat or session.conf.get(_MAX_BYTES, None) or _calls_python(frame):
        return 0
    if any(isinstance(kind, _VARYING) for kind in leaves) and not _compiles(session, len(leaves)):
        return 0
    fitting = _BYTES // (_WIDEST_VALUE * len(leaves))
    count = int(session.conf.get(_MAX_ROWS, None) or min(_ROWS, fitting))
    return count if 0 < count <= fitting else 0


def _calls_python(frame: DataFrame) -> bool:
    """The settings hold for the whole job, so they would unbound its functions' batches too."""
    patterns = frame.sparkSession._jvm.org.apache.spark.sql.catalyst.trees.TreePattern
    return bool(frame._jdf.queryExecution().analyzed().containsPattern(patterns.PYTHON_UDF()))


def _compiles(session: SparkSession, leaf_count: int) -> bool:
    """Unless it compiles the step that adds fillers, Spark copies a large row for each of them."""
    is_on = session.conf.get("spark.sql.codegen.wholeStage").strip().lower() == "true"
    return bool(is_on and leaf_count < int(session.conf.get("spark.sql.codegen.maxFields")))


def _with_fillers(
    rows: DataFrame, leaves: list[tuple[str, types.DataType]], row_bytes: int
) -> DataFrame:
    sizes = [
        f"bigint(coalesce(octet_length({column}), 0))"
        for column, kind in leaves
        if isinstance(kind, _VARYING)
    ]
    if not sizes:
        return rows
    places = f"explode(sequence(0L, {_sum(sizes)} div {row_bytes})) as place"
    values = (f"if(place = 0, {name}, null) as {name}" for name in rows.columns)
    return rows.selectExpr("*", places).selectExpr(*values, f"place > 0 as {_FILLER}")


def _sum(terms: list[str]) -> str:
    """A balanced tree, as Spark's planner recurses through it."""
    half = len(terms) // 2
    return f"({_sum(terms[:half])} + {_sum(terms[half:])})" if half else terms[0]


def _without_fillers(batch: pa.RecordBatch) -> pa.RecordBatch:
    if _FILLER not in batch.schema.names:
        return batch
    is_filler = batch[_FILLER]
    rows = batch.drop_columns(_FILLER)
    return rows.filter(pc.invert(is_filler)) if is_filler.true_count else rows


@contextlib.contextmanager
def _for_this_thread(context: SparkContext, settings: dict[str, str]) -> Iterator[None]:
    """Tasks read SQL settings from their job's properties, so no other query is affected."""
    before = {name: context.getLocalProperty(name) for name in settings}
    try:
        for name, value in settings.items():
            context.setLocalProperty(name, value)
        yield
    finally:
        for name, value in before.items():
            context.setLocalProperty(name, value)
