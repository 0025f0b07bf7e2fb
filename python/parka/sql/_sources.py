"""Hudi tables, files and Arrow data as relations."""

import functools
import os
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.dataset

from parka import _arguments as arguments
from parka._datasets import META_COLUMNS, ScanDataset, filter_word, plan_scan
from parka._errors import InvalidInputError, IoError, UnsupportedError
from parka._scan import Scan
from parka._table import Table
from parka.sql import _types as types
from parka.sql._context import Context
from parka.sql._scope import Relation, relation_of
from parka.sql._statement import Refusal
from parka.sql._values import Value, quote, typed

FILE_FORMATS = ("parquet", "csv", "json", "orc")
_META_FIELDS = "hoodie.populate.meta.fields"
_CSV_OPTIONS = {"sep": "delim", "delimiter": "delim", "quote": "quote", "escape": "escape"}
_CSV_OPTIONS |= {"nullvalue": "nullstr", "encoding": "encoding"}


class TableInput(ScanDataset):
    """All that a statement reads of a table is of one snapshot. `query` is as in plan_scan."""

    def __init__(self, context: Context, table: Table, label: str, query: dict[str, Any]) -> None:
        probe = plan_scan(table, None, "false", **query)
        super().__init__(probe.schema, self._pruned)
        self.label = label
        self.known: list[str] = []
        """Filters that every wanted row passes, besides the one from DuckDB."""
        self.among: list[pa.compute.Expression] = []
        """The same, of lists that are too long for text."""
        self._table, self._query = table, query
        is_fixed = query.get("as_of") or query.get("until")
        self._position = (
            "" if is_fixed else context.positions.setdefault(table.path, probe.position)
        )

    def scan(self, columns: list[str], text: str = "", expression: Any = None) -> Scan:
        table, query = self._table, self._query
        scan = plan_scan(table, columns, text, expression, **query)
        if self._position in ("", scan.position):
            return scan
        # The table has moved on. A range ends by completion time, and so takes in no slow commit.
        if query.get("read_optimized") or table.properties().get(_META_FIELDS) == "false":
            query = query | {"as_of": self._position}
            return plan_scan(table, columns, text, expression, **query)
        since = query.get("since", "earliest")
        return plan_scan(table, columns, text, expression, since=since, until=self._position)

    def _pruned(self, columns: list[str], expression: Any) -> Scan:
        for test in self.among:
            expression = test if expression is None else expression & test
        return self.scan(columns, " AND ".join(self.known), expression)


def table_relation(context: Context, table: Table, label: str, **query: Any) -> Relation:
    rows = TableInput(context, table, label, query)
    relation = arrow_relation(context, rows, rows.schema)

    def prune(name: str, operator: str, operand: float | pa.Array) -> None:
        if operator == "IN":
            rows.among.append(pa.compute.field(name).isin(operand))
        else:
            rows.known.append(f"{filter_word(name)} {operator} {operand!r}")

    columns = [
        replace(c, hidden=c.name in META_COLUMNS, prune=functools.partial(prune, c.name))
        for c in relation.columns
    ]
    return Relation(relation.sql, columns)


def arrow_relation(context: Context, rows: Any, schema: pa.Schema) -> Relation:
    if not schema.names:
        raise Refusal("it has no columns")
    return _in_spark_types(
        relation_of(context.add_input(rows), context.alias(), schema.names, schema.types)
    )


def file_relation(context: Context, format: str, path: str, options: dict[str, str]) -> Relation:
    """With Spark's options, and its defaults. An empty `sep` is worked out from the file."""
    path = arguments.table_path(path).removeprefix("file://").removeprefix("file:")
    if not os.path.isabs(path):
        raise Refusal("SQL reads only local files, and Hudi tables anywhere", UnsupportedError)
    if format == "orc":
        return _orc_relation(context, path, options)
    if os.path.isfile(path) and not os.path.getsize(path):
        raise Refusal(f"{path} is empty, and so has no columns", InvalidInputError)
    files = f"[{', '.join(map(quote, _files_in(path)))}]"
    if format == "csv":
        call = f"read_csv({files}, {_csv_arguments(options)})"
    elif options:
        raise Refusal(f"the option {next(iter(options))} is not supported", UnsupportedError)
    elif format == "json":
        call = _json_call(context, files)
    else:
        call = f"read_parquet({files}, union_by_name = true)"
    try:
        schema = _schema_of(context, call)
    except InvalidInputError as error:
        if "when sniffing" not in str(error):
            raise
        raise Refusal(
            f"{path} is not a regular CSV file: its lines differ in their fields, quotes or "
            "line ends. `parka insert` reads such a file into a table, or names the line at fault",
            InvalidInputError,
        ) from None
    names = schema.names
    if format == "csv" and options.get("header", "false").lower() == "false":
        names = [f"_c{i}" for i in range(len(names))]
    return _in_spark_types(relation_of(call, context.alias(), names, schema.types))


def _in_spark_types(relation: Relation) -> Relation:
    def converted(value: Value) -> Value:
        type = types.from_arrow(value.type)
        return (
            Value(value.sql, type)
            if type == value.type and type != types.NULL
            else typed(value.sql, type)
        )

    return Relation(relation.sql, [replace(c, value=converted(c.value)) for c in relation.columns])


def _files_in(path: str) -> list[str]:
    """Without those that Spark passes over, such as _SUCCESS."""
    if not os.path.isdir(path):
        return [_escaped(path) if os.path.exists(path) else path]
    if os.path.isdir(os.path.join(path, ".hoodie")):
        raise Refusal(f"this is a Hudi table, whose files are not all current; write hudi.`{path}`")
    found = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if name[0] not in "._" or "=" in name)
        found += [_escaped(os.path.join(folder, n)) for n in sorted(names) if n[0] not in "._"]
    if not found:
        raise Refusal(f"{path} holds no files", IoError)
    return found


def _escaped(path: str) -> str:
    return "".join(f"[{c}]" if c in "[*?" else c for c in path)


def _schema_of(context: Context, call: str) -> pa.Schema:
    with context.cursor() as cursor:
        return cursor.sql(f"SELECT * FROM {call} LIMIT 0").to_arrow_table().schema


def _csv_arguments(options: dict[str, str]) -> str:
    rest = dict(options)
    header, infers = (
        rest.pop(name, "false").lower() == "true" for name in ("header", "inferschema")
    )
    given = {"delim": ",", "quote": '"'}
    for name, value in rest.items():
        if name not in _CSV_OPTIONS:
            raise Refusal(f"the option {name} is not supported", UnsupportedError)
        given[_CSV_OPTIONS[name]] = value
    if not given["delim"]:
        del given["delim"]
    kinds = "['BOOLEAN', 'BIGINT', 'DOUBLE', 'VARCHAR']" if infers else "['VARCHAR']"
    texts = ", ".join(f'"{name}" = {quote(value)}' for name, value in given.items())
    return (
        f"{texts}, header = {header}, skip = 0, comment = '', "
        f"sample_size = -1, auto_type_candidates = {kinds}"
    )


def _json_call(context: Context, files: str) -> str:
    """Spark sorts the fields by name, and takes no text for a date."""

    def as_spark(type: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(type):
            return pa.struct(sorted((field.name, as_spark(field.type)) for field in type))
        if pa.types.is_list(type):
            return pa.list_(as_spark(type.value_type))
        type = types.from_arrow(type)
        return type if types.is_number(type) or type == types.BOOLEAN else types.STRING

    guess = (
        f"read_json({files}, sample_size = -1, union_by_name = true, "
        "map_inference_threshold = -1, field_appearance_threshold = 0)"
    )
    fields = as_spark(pa.struct(_schema_of(context, guess)))
    columns = ", ".join(f"{quote(f.name)}: {quote(types.duck_name(f.type))}" for f in fields)
    return f"read_json({files}, columns = {{{columns}}})"


def _orc_relation(context: Context, path: str, options: dict[str, str]) -> Relation:
    if options:
        raise Refusal(f"the option {next(iter(options))} is not supported", UnsupportedError)
    try:
        dataset = pyarrow.dataset.dataset(path, format="orc", partitioning="hive")
    except (OSError, pa.ArrowException) as error:
        raise Refusal(f"cannot read {path} as ORC: {error}", IoError) from error
    return arrow_relation(context, dataset, dataset.schema)
