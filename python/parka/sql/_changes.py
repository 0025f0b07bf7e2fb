"""INSERT, UPDATE, DELETE and TRUNCATE."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from parka._datasets import META_COLUMNS
from parka._errors import UnsupportedError
from parka._results import Commit
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._expressions import Expressions
from parka.sql._from import values_query
from parka.sql._operators import compare
from parka.sql._query import Queries
from parka.sql._result import Result
from parka.sql._scope import Query, Relation
from parka.sql._session import INSERT_OPERATION, OVERWRITE_MODE
from parka.sql._statement import Refusal
from parka.sql._target import Plan, Target, partitions_where, path_in, row_of, select
from parka.sql._values import NULL, Value

_WRITE_OPERATION = "hoodie.datasource.write.operation"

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
    spec = (
        read_partition(context, cursor, target, replaces=overwrites)
        if cursor.take("PARTITION")
        else {}
    )
    names = None
    if cursor.sees("(") and not cursor.sees_query():
        names = cursor.group(lambda: target.column(cursor.name("a column")))
    by_name = cursor.take("BY NAME")
    if not cursor.sees_query():
        cursor.unsupported("; expected VALUES or a query")
    node = context.statement.parse([*common, *cursor.take_until()])
    for word in list(node.find_all(exp.Var)) if isinstance(node, exp.Values) else []:
        if _is_default(word):
            word.replace(exp.Null())
    static = {name: value for name, value in spec.items() if value is not None}

    def plan(fresh: Context, target: Target) -> Query:
        with fresh.blaming(node):
            return _inserted(fresh, target, node, static, names, by_name)

    if overwrites:
        return Result(commit=_overwrite(context, target, plan, static))
    query, operation = plan(context, target), _insert_operation(context, target)
    if target.table.path not in context.positions:
        return Result(commit=getattr(target.table, operation)(context.reader(query)))
    return Result(commit=target.transact(context, operation.removeprefix("bulk_"), plan))


def _overwrite(context: Context, target: Target, plan: Plan, static: Mapping[str, Value]) -> Commit:
    operation = target.choice(context, _WRITE_OPERATION)
    mode = (
        {"insert_overwrite": "dynamic", "insert_overwrite_table": "static"}.get(operation)
        or target.choice(context, "hoodie.datasource.overwrite.mode")
        or context.session.choice(OVERWRITE_MODE)
    )
    # A table that INSERT INTO keeps free of repeated keys gets none from an overwrite.
    combine = "hoodie.combine.before.insert"
    upserts = _insert_operation(context, target) == "upsert"
    options = {combine: "true"} if upserts and combine not in context.session.settings else {}
    if not target.partition_by or (mode != "dynamic" and not static):
        return target.transact(context, "overwrite", plan, options=options)

    def emptied() -> list[str]:
        """Even if no new row is theirs."""
        if mode == "dynamic" and len(static) < len(target.partition_by):
            return []
        return matching_partitions(context.afresh(), target, static)

    return target.transact(
        context, "overwrite_partitions", plan, partitions=emptied, options=options
    )


def update(context: Context, cursor: Cursor) -> Result:
    node = context.statement.parse(context.statement.tokens)
    context.statement.allow_only(node, "with_", "this", "expressions", "where")
    if not node.expressions:
        context.statement.fail(node, "UPDATE needs SET column = value", word="UPDATE")

    def plan(fresh: Context, target: Target) -> Query:
        relation = target.relation(fresh, node.this.alias)
        queries, common = Queries(fresh).with_common(node)
        expressions, row = queries.expressions(relation.columns), row_of(relation)
        changed: dict[str, Value] = {}
        for column, path, value in assignments(fresh, relation, node.expressions):
            with fresh.blaming(column):
                target.refuse_moves(path)
                name, new = target.assigned(path, expressions(value), row | changed)
            changed[name] = new
        # With its stored ordering value a row replaces itself, and with a lower one it loses.
        kept = [*target.locators, *map(target.root, target.ordering)]
        return select(
            {name: row[name] for name in kept} | changed,
            f"FROM {relation.sql}{_where(fresh, node, expressions)}",
            common,
        )

    return Result(commit=target_of(context, node.this).transact(context, "update", plan))


def delete(context: Context, cursor: Cursor) -> Result:
    node = context.statement.parse(context.statement.tokens)
    if not node.this:
        cursor.expected("FROM")
    context.statement.allow_only(node, "with_", "this", "where")

    def plan(fresh: Context, target: Target) -> Query:
        relation = target.relation(fresh, node.this.alias)
        queries, common = Queries(fresh).with_common(node)
        where = _where(fresh, node, queries.expressions(relation.columns))
        row = row_of(relation)
        return select(
            {name: row[name] for name in target.locators}, f"FROM {relation.sql}{where}", common
        )

    return Result(commit=target_of(context, node.this).transact(context, "delete", plan))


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
        compare("IS NOT DISTINCT FROM" if _is_null(value) else "=", row[name], value).sql
        for name, value in spec.items()
        if value
    ]
    return partitions_where(context, relation, " AND ".join(tests))


def _is_null(value: Value) -> bool:
    return value.sql.startswith("CAST(NULL")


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
    context: Context, cursor: Cursor, target: Target, *, static: bool = False, replaces: bool = True
) -> PartitionSpec:
    """`static` if each column needs a value, and `replaces` if stored partitions are meant."""

    def item() -> tuple[str, Value | None]:
        name = target.column(cursor.name("a partition column"))
        if name not in target.partition_by:
            raise Refusal(f"{name} is no partition column of {target.entry.name}")
        if not static and not cursor.sees("="):
            return name, None
        if target.derives_partitions and replaces:
            raise Refusal(
                f"the partitions of {target.entry.name} are not by the value of {name}; name their "
                "paths in CALL drop_partition, or set hoodie.datasource.overwrite.mode = dynamic",
                UnsupportedError,
            )
        cursor.expect("=")
        return name, target.stored(name, Queries(context).expressions()(cursor.expression()))

    return dict(cursor.group(item)) or cursor.expected("a partition column")


def assignments(
    context: Context, relation: Relation, nodes: Sequence[exp.Expr]
) -> Iterator[tuple[exp.Column, list[str], exp.Expr]]:
    """Of each `column = value`: the column, its path in `relation`, and the value."""
    seen = set()
    for node in nodes:
        if not isinstance(node, exp.EQ) or not isinstance(node.this, exp.Column):
            context.statement.fail(node, "expected column = value")
        with context.blaming(node.this):
            path = path_in(relation, [part.name for part in node.this.parts])
        if (key := tuple(name.lower() for name in path)) in seen:
            context.statement.fail(node.this, f"{node.this.name} is assigned twice")
        seen.add(key)
        yield node.this, path, exp.Null() if _is_default(node.expression) else node.expression


def _is_default(value: exp.Expr) -> bool:
    """It stands for null, as no column has a default of its own."""
    return isinstance(value, exp.Var | exp.Column) and value.sql().upper() == "DEFAULT"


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
    for name in [*static, *(names or [])]:  # Another writer may have taken it away.
        target.column(name)
    # Each of VALUES goes straight to its column's type, and not by way of one common to all rows.
    is_plain = isinstance(node, exp.Values) and len(node.args) <= 2 and not node.args.get("limit")
    rows = queries.sources().rows(node) if is_plain and not by_name else None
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


def _insert_operation(context: Context, target: Target) -> str:
    """By the first of Hudi's settings that says, the oldest last."""
    choices = [
        target.choice(context, _WRITE_OPERATION),
        target.choice(context, INSERT_OPERATION),
        {"true": "bulk_insert"}.get(target.choice(context, "hoodie.sql.bulk.insert.enable")),
        target.choice(context, "hoodie.sql.insert.mode").replace("non-strict", "insert"),
        "upsert" if target.ordering else "insert",
    ]
    chosen = next(choice for choice in choices if choice in ("upsert", "insert", "bulk_insert"))
    return "insert" if chosen == "upsert" and not target.key else chosen
