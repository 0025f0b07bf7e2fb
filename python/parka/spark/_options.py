"""Sorts a job's options: those of Spark, of a query, of the engine and of a task."""

from collections.abc import Mapping

from pyspark.sql import SparkSession

from parka import _arguments as arguments
from parka._arguments import Options

OPERATION = "hoodie.datasource.write.operation"
PARTITIONS_TO_DELETE = "hoodie.datasource.write.partitions.to.delete"
QUERY_TYPE = "hoodie.datasource.query.type"
CHANGE_FORMAT = "hoodie.datasource.query.incremental.format"
AS_OF = "as.of.instant"
BEGIN = "hoodie.datasource.read.begin.instanttime"
END = "hoodie.datasource.read.end.instanttime"
START_OFFSET = "hoodie.datasource.streaming.startoffset"
COLUMNS = "parka.columns"
FILTER = "parka.filter"
PUSHDOWN = "parka.pushdown"
DIRECT_READ = "parka.direct.read"

# In lower case, as Spark hands them to a data source.
_OF_THE_CONNECTOR = {
    *(OPERATION, PARTITIONS_TO_DELETE, QUERY_TYPE, CHANGE_FORMAT, AS_OF, BEGIN, END, START_OFFSET),
    *(COLUMNS, FILTER, PUSHDOWN, DIRECT_READ),
    *("path", "checkpointlocation", "queryname", "mergeschema"),
}
# They tune Hudi's own source and sink, and cannot change which rows a job reads or writes.
_IGNORED = (
    "hoodie.datasource.write.streaming.",
    "hoodie.datasource.read.file.index.",
    "hoodie.datasource.read.use.new.parquet.file.format",
    "hoodie.file.index.enable",
)
_OF_A_MACHINE = ("fs.", "parka.threads", "parka.memory", "parka.spill.dir")


def with_session(spark: SparkSession, options: Options | None) -> dict[str, str]:
    """The session's settings for stores, Hudi and Parka, overridden by `options`."""
    settings = plain_names(spark.conf.getAll)
    ours = {k: v for k, v in settings.items() if k.startswith(("fs.", "hoodie.", "parka."))}
    return ours | plain_names(arguments.options(options))


def plain_names(options: Mapping[str, str]) -> dict[str, str]:
    """Without the prefixes of spark-defaults.conf, so that each option has one name."""

    def plain(name: str) -> str:
        if name.startswith(("spark.hoodie.", "spark.parka.", "spark.hadoop.fs.")):
            name = name.removeprefix("spark.").removeprefix("hadoop.")
        return name.lower() if name.lower() in _OF_THE_CONNECTOR else name

    return {plain(name): value for name, value in options.items()}


def for_engine(options: Mapping[str, str]) -> dict[str, str]:
    """All that the connector does not act on itself. The engine refuses what it does not know."""
    return {
        name: value
        for name, value in options.items()
        if name not in _OF_THE_CONNECTOR and not name.startswith(_IGNORED)
    }


def for_tasks(options: Mapping[str, str]) -> dict[str, str]:
    """What a task does not carry: the store's settings and the limits of its own machine."""
    return {name: value for name, value in options.items() if name.startswith(_OF_A_MACHINE)}


def choice(options: Mapping[str, str], name: str, *choices: str) -> str:
    """The first choice is the default."""
    value = options.get(name, choices[0]).strip().lower()
    return arguments.choice(f"option {name}", value, choices)


def listed(options: Mapping[str, str], name: str) -> list[str]:
    return [item.strip() for item in options.get(name, "").split(",") if item.strip()]
