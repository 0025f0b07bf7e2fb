"""EXPLAIN: what each scan is left to read, and DuckDB's plan."""

from typing import Any

from parka._scan import Scan
from parka.sql._context import Context, final_sql
from parka.sql._cursor import Cursor
from parka.sql._query import Queries
from parka.sql._result import Result, listing
from parka.sql._sources import TableInput

_LISTED_FILES_MAX = 20


def explain(context: Context, cursor: Cursor) -> Result:
    _ = cursor.take("EXTENDED") or cursor.take("FORMATTED")
    if not cursor.sees_query():
        cursor.unsupported("; EXPLAIN takes a query")
    sql = final_sql(Queries(context)(cursor.rest()))
    lines: list[str] = []
    datasets = [rows for rows in context.inputs.values() if isinstance(rows, TableInput)]
    for dataset in datasets:
        _describe_instead(dataset, lines)
    with context.cursor() as duck:
        plan = duck.sql(f"EXPLAIN {sql}").fetchall()[0][1]
        # DuckDB says what it wants of a scan only when it starts one.
        if datasets:
            duck.sql(f"SELECT * FROM ({sql}) LIMIT 1").to_arrow_table()
    return listing("plan", [["\n".join([*lines, plan]).strip()]])


def _describe_instead(dataset: TableInput, lines: list[str]) -> None:
    plan = dataset.plan

    def describe(columns: list[str], filter: Any) -> Scan:
        kept = {(split.partition, split.file_id) for split in plan(columns, filter).splits()}
        groups = [(split.partition, split.file_id) for split in dataset.scan(columns).splits()]
        pruned = ["/".join(part for part in group if part) for group in groups if group not in kept]
        tests = [*dataset.known, *([] if filter is None else [" ".join(str(filter).split())])]
        lines.append(
            f"Scan {dataset.label}: reads {len(kept)} of "
            f"{len(groups)} file groups, {len(pruned)} pruned"
        )
        lines.append(f"  columns: {', '.join(columns)}")
        lines.extend(f"  filter: {test}" for test in tests)
        lines.extend(f"  pruned: {group}" for group in pruned[:_LISTED_FILES_MAX])
        lines.extend(["  pruned: ..."] * (len(pruned) > _LISTED_FILES_MAX))
        return dataset.scan(columns, "false")

    dataset.plan = describe
