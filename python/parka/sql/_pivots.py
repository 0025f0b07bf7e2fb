"""PIVOT and UNPIVOT."""

from dataclasses import replace

from sqlglot import exp

from parka.sql import _types as types
from parka.sql._casts import cast, unified
from parka.sql._expressions import Expressions
from parka.sql._operators import compare
from parka.sql._scope import Column, Query, Relation
from parka.sql._values import Value, literal


def pivoted(expressions: Expressions, relation: Relation, node: exp.Expr) -> Query:
    statement = expressions.context.statement
    statement.allow_only(
        node,
        "expressions",
        "fields",
        "unpivot",
        "include_nulls",
        "alias",
        "columns",
        "pivot_column_naming",
    )
    field, *others = node.args["fields"]
    if (
        others
        or not field.expressions
        or not node.expressions
        or any(isinstance(n, exp.Tuple) for n in [field.this, *node.expressions])
    ):
        statement.unsupported(node, "PIVOT", "; it takes one column")
    unpivots = node.args.get("unpivot")
    read = field.expressions if unpivots else [field.this, *node.expressions]
    used = {expressions(column).sql for part in read for column in part.find_all(exp.Column)}
    kept = [c for c in relation.columns if not (c.hidden or c.shadowed or c.value.sql in used)]
    return (_unpivot if unpivots else _pivot)(expressions, relation, node, kept)


def _pivot(
    expressions: Expressions, relation: Relation, node: exp.Expr, kept: list[Column]
) -> Query:
    [field] = node.args["fields"]
    columns = list(kept)
    for choice in field.expressions:
        key = expressions(field.this)
        test = compare("IS NOT DISTINCT FROM", key, cast(expressions(choice.unalias()), key.type))
        values = [replace(expressions, only=test.sql)(a.unalias()) for a in node.expressions]
        # Spark's plan for numbers gives null, and not a count of 0, where no row has the value.
        if all(types.is_number(value.type) or value.type == types.BOOLEAN for value in values):
            values = [
                Value(f"CASE WHEN bool_or({test.sql}) THEN {v.sql} END", v.type) for v in values
            ]
        label = "null" if isinstance(choice, exp.Null) else choice.alias_or_name or choice.sql()
        for aggregate, value in zip(node.expressions, values, strict=True):
            suffix = "_" + (aggregate.alias or aggregate.sql()) if len(values) > 1 else ""
            columns.append(Column(label + suffix, value))
    groups = ", ".join(column.value.sql for column in kept) or "()"
    sql = f"SELECT {', '.join(c.value.sql for c in columns)} FROM {relation.sql} GROUP BY {groups}"
    return Query(sql, [c.name for c in columns], [c.value.type for c in columns])


def _unpivot(
    expressions: Expressions, relation: Relation, node: exp.Expr, kept: list[Column]
) -> Query:
    [field] = node.args["fields"]
    values = unified([expressions(choice.unalias()) for choice in field.expressions])
    labels = [literal(choice.alias_or_name) for choice in field.expressions]
    lists = [f"unnest([{', '.join(value.sql for value in some)}])" for some in (labels, values)]
    rows = Query(
        f"SELECT {', '.join([*(column.value.sql for column in kept), *lists])} FROM {relation.sql}",
        [*(column.name for column in kept), field.this.name, node.expressions[0].name],
        [*(column.value.type for column in kept), types.STRING, values[0].type],
    )
    if node.args.get("include_nulls"):
        return rows
    outer = rows.as_relation(expressions.context.alias())
    return Query(
        f"SELECT * FROM {outer.sql} WHERE {outer.columns[-1].value.sql} IS NOT NULL",
        rows.names,
        rows.types,
    )
