"""INSERT, UPDATE, DELETE and TRUNCATE."""

from collections.abc import Mapping, Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from parka._datasets import META_COLUMNS
from parka._results import Commit
from parka.sql import _types as types
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._expressions import Expressions
from parka.sql._from import values_query
from parka.sql._operators import compare
from parka.sql._query import Queries
from parka.sql._result import Result
from parka.sql._scope import Query
from parka.sql._session import INSERT_OPERATION, OVERWRITE_MODE, Session
from parka.sql._statement import Refusal
from parka.sql._target import Target, path_in, row_of, select
from parka.sql._values import NULL, Value

_PARTITION_PATH = "_hoodie_partition_path"

# For each column that is named, its value, or None if the rows give that.
PartitionSpec = Mapping[str, Value | None]


def insert(context: Context, cursor: Cursor, common: Sequence[Token] = ()) -> Result:
    """`common` is a WITH clause from before the word INSERT."""
    overwrites = cursor.take("OVERWRITE")
    if not cursor.take("INTO") and not overwrites:
        cursor.expected("INTO or OVERWRITE")
    if cursor.sees("DIRECTORY") or cursor.sees("LOCAL DIRECTORY"):
        cursor.unsupported("; use --output, or CALL export_table")
    target = read_target(context, cursor)
    spec = read_partition(context, cursor, target) if cursor.take("PARTITION") else {}
    names = None
    if cursor.sees("(") and not cursor.sees_query():
        names = cursor.group(lambda: target.column(cursor.name("a column")))
    by_name = cursor.take("BY NAME")
    if not cursor.sees_query():
        cursor.unsupported("; expected VALUES or a query")
    node = context.statement.parse([*common, *cursor.take_until()])
    static = {name: value for name, value in spec.items() if value is not None}

    def plan(fresh: Context) -> Query:
        with fresh.blaming(node):
            return _inserted(fresh, target, node, static, names, by_name)

    query = plan(context)
    if not overwrites:
        operation = _insert_operation(context.session, target)
        if target.table.path in context.positions:
            return Result(
                commit=target.transact(
                    context, "upsert" if operation == "upsert" else "insert", plan
                )
            )
        return Result(commit=getattr(target.table, operation)(context.reader(query)))
    mode = context.session.choice("hoodie.datasource.overwrite.mode") or context.session.choice(
        OVERWRITE_MODE
    )
    if not target.partition_by or (mode != "dynamic" and not static):
        return Result(
            commit=target.transact(
                context, "overwrite", plan, options=_overwrite_options(context.session, target)
            )
        )
    whole = mode != "dynamic" or len(static) == len(target.partition_by)
    return Result(
        commit=target.transact(
            context,
            "overwrite_partitions",
            plan,
            partitions=lambda: (
                matching_partitions(context.afresh(), target, static) if whole else []
            ),
            options=_overwrite_options(context.session, target),
        )
    )


def update(context: Context, cursor: Cursor) -> Result:
    node = context.statement.parse(context.statement.tokens)
    context.statement.allow_only(node, "this", "expressions", "where")
    target = target_of(context, node.this)

    def plan(fresh: Context) -> Query:
        relation = target.relation(fresh, node.this.alias)
        expressions, row = Queries(fresh).expressions(relation.columns), row_of(relation)
        changed: dict[str, Value] = {}
        for column, value in assignments(fresh, node.expressions):
            with fresh.blaming(column):
                path = path_in(relation, [part.name for part in column.parts])
                target.refuse_moves(path)
                name, new = target.assigned(path, expressions(value), row | changed)
            changed[name] = new
        # With its stored ordering value a row replaces itself, and with a lower one it loses.
        kept = [*target.locators, *map(target.root, target.ordering)]
        return select(
            {name: row[name] for name in kept} | changed,
            f"FROM {relation.sql}{_where(fresh, node, expressions)}",
        )

    return Result(commit=target.transact(context, "update", plan))


def delete(context: Context, cursor: Cursor) -> Result:
    node = context.statement.parse(context.statement.tokens)
    if not node.this:
        cursor.expected("FROM")
    context.statement.allow_only(node, "this", "where")
    target = target_of(context, node.this)

    def plan(fresh: Context) -> Query:
        relation = target.relation(fresh, node.this.alias)
        where = _where(fresh, node, Queries(fresh).expressions(relation.columns))
        row = row_of(relation)
        return select({name: row[name] for name in target.locators}, f"FROM {relation.sql}{where}")

    return Result(commit=target.transact(context, "delete", plan))


def truncate(context: Context, cursor: Cursor) -> Result:
    cursor.expect("TABLE")
    target = read_target(context, cursor)
    specs = (
        [read_partition(context, cursor, target, static=True)] if cursor.take("PARTITION") else []
    )
    cursor.finish()
    if specs:
        return Result(commit=drop_partitions(context, target, specs))
    return Result(commit=target.table.overwrite(target.table.schema.empty_table()))


def drop_partitions(context: Context, target: Target, specs: Sequence[PartitionSpec]) -> Commit:
    paths = {path for spec in specs for path in matching_partitions(context, target, spec)}
    return target.table.drop_partitions(sorted(paths))


def matching_partitions(context: Context, target: Target, spec: PartitionSpec) -> list[str]:
    relation = target.relation(context)
    row = row_of(relation)
    tests = [
        compare(
            "IS NOT DISTINCT FROM" if value.sql.startswith("CAST(NULL") else "=", row[name], value
        ).sql
        for name, value in spec.items()
        if value
    ]
    sql = (
        f"SELECT DISTINCT {row[_PARTITION_PATH].sql} FROM "
        f"{relation.sql} WHERE {' AND '.join(tests)}"
    )
    return [
        path
        for batch in context.batches(Query(sql, ["path"], [types.STRING]))
        for path in batch[0].to_pylist()
    ]


def read_target(context: Context, cursor: Cursor) -> Target:
    cursor.take("TABLE")
    return Target.open(context, context.session.catalog.get(cursor.dotted_name("a table")))


def target_of(context: Context, node: exp.Expr) -> Target:
    if not isinstance(node, exp.Table):
        context.statement.unsupported(node)
    context.statement.allow_only(node, "this", "db", "catalog", "alias")
    with context.blaming(node):
        return Target.open(context, context.session.catalog.get([part.name for part in node.parts]))


def read_partition(
    context: Context, cursor: Cursor, target: Target, *, static: bool = False
) -> PartitionSpec:
    def item() -> tuple[str, Value | None]:
        name = target.column(cursor.name("a partition column"))
        if name not in target.partition_by:
            raise Refusal(f"{name} is no partition column of {target.entry.name}")
        if not cursor.take("="):
            return (name, None) if not static else cursor.expected("=")
        return name, target.stored(name, Queries(context).expressions()(cursor.expression()))

    return dict(cursor.group(item)) or cursor.expected("a partition column")


def assignments(context: Context, nodes: Sequence[exp.Expr]) -> list[tuple[exp.Column, exp.Expr]]:
    found: dict[str, tuple[exp.Column, exp.Expr]] = {}
    for node in nodes:
        if not isinstance(node, exp.EQ) or not isinstance(node.this, exp.Column):
            context.statement.fail(node, "expected column = value")
        if (
            found.setdefault(node.this.sql().lower(), (node.this, node.expression))[0]
            is not node.this
        ):
            context.statement.fail(node.this, f"{node.this.name} is assigned twice")
    return list(found.values())


def _where(context: Context, node: exp.Expr, expressions: Expressions) -> str:
    where = node.args.get("where")
    return f" WHERE {Queries(context).where(expressions, where.this)}" if where else ""


def _inserted(
    context: Context,
    target: Target,
    node: exp.Expr,
    static: Mapping[str, Value],
    names: list[str] | None,
    by_name: bool,
) -> Query:
    queries = Queries(context)
    # Each of VALUES goes straight to its column's type, and not by way of one common to all rows.
    rows = (
        queries.sources().rows(node)
        if isinstance(node, exp.Values)
        and len(node.args) <= 2
        and not by_name
        and not node.args.get("limit")
        else None
    )
    query = values_query([rows[0]]) if rows else queries(node)
    places = [
        i for i, name in enumerate(query.names) if names is not None or name not in META_COLUMNS
    ]
    if by_name:
        names = [target.column(query.names[i]) for i in places]
    wanted = [name for name in target.columns if name not in static] if names is None else names
    if len(set(wanted) - set(static)) != len(wanted):
        raise Refusal("a column is given twice")
    if len(wanted) != len(places):
        raise Refusal(
            f"there are {len(places)} values for the {len(wanted)} columns {', '.join(wanted)}"
        )
    if rows:
        query = values_query(
            [[target.stored(n, v) for n, v in zip(wanted, row, strict=True)] for row in rows]
        )
    relation = query.as_relation(context.alias())
    given = {
        name: relation.columns[i].value for name, i in zip(wanted, places, strict=True)
    } | dict(static)
    return select(
        {name: target.stored(name, given.get(name, NULL)) for name in target.columns},
        f"FROM {relation.sql}",
    )


def _insert_operation(session: Session, target: Target) -> str:
    chosen = session.choice("hoodie.datasource.write.operation") or session.choice(INSERT_OPERATION)
    if not chosen and session.choice("hoodie.sql.bulk.insert.enable") == "true":
        chosen = "bulk_insert"
    chosen = chosen or {"upsert": "upsert", "non-strict": "insert"}.get(
        session.choice("hoodie.sql.insert.mode"), ""
    )
    chosen = chosen or ("upsert" if target.ordering else "insert")
    return "insert" if chosen == "upsert" and not target.key else chosen


def _overwrite_options(session: Session, target: Target) -> dict[str, str]:
    """A table that INSERT INTO keeps free of repeated keys gets none from an overwrite."""
    upserts = _insert_operation(session, target) == "upsert"
    return (
        {"hoodie.combine.before.insert": "true"}
        if upserts and "hoodie.combine.before.insert" not in session.settings
        else {}
    )
