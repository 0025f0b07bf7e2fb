"""Queries, as SQL for DuckDB with every name resolved and every conversion written out."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from sqlglot import exp
from sqlglot.errors import ErrorLevel

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast
from parka.sql._context import Context
from parka.sql._expressions import Expressions, aggregates_in, start_of
from parka.sql._from import Sources, crossed, values_query
from parka.sql._operators import sort_key
from parka.sql._scope import Column, Query, Relation, Scope
from parka.sql._session import QueryView, View
from parka.sql._statement import Refusal
from parka.sql._tables import GENERATORS, function_relation
from parka.sql._values import failure, typed

_CLAUSES = ("from_", "joins", "laterals", "where", "group", "having", "windows")
_TAIL = ("with_", "order", "sort", "cluster", "distribute", "limit", "offset")
_RANDOM = ("rand", "random", "uuid")
_NO_TABLE = Relation("(SELECT 1)", [])


@dataclass(frozen=True)
class Queries:
    context: Context
    named: Mapping[str, Query | View | None] = dataclasses.field(default_factory=dict)
    views: tuple[QueryView, ...] = ()
    """Those being expanded."""

    def __call__(self, node: exp.Expr, outer: Scope | None = None) -> Query:
        with self.context.blaming(node):
            queries, prefix = self.with_common(node, outer)
            query = queries._body(node, outer or Scope())
        return replace(query, sql=prefix + query.sql)

    def expressions(
        self, columns: Sequence[Column] = (), outer: Scope | None = None
    ) -> Expressions:
        return Expressions(self.context, Scope(list(columns), outer), self)

    def sources(self, outer: Scope | None = None) -> Sources:
        return Sources(self.expressions((), outer), self.named, self.view)

    def with_common(self, node: exp.Expr, outer: Scope | None = None) -> tuple["Queries", str]:
        """Takes in the node's WITH, and gives its SQL."""
        clause, queries, parts = node.args.get("with_"), self, []
        if not clause:
            return self, ""
        self.context.statement.allow_only(clause, "expressions")
        for common in clause.expressions:
            query, name = queries(common.this, outer), self.context.alias()
            parts.append(f"{name} AS ({query.sql})")
            with self.context.blaming(common):
                known = replace(_renamed(query, common.alias_column_names), sql=name)
            queries = replace(queries, named={**queries.named, common.alias.lower(): known})
        return queries, f"WITH {', '.join(parts)} "

    def view(self, name: str, view: QueryView) -> Query:
        if any(view is other for other in self.views):
            raise Refusal(f"the view {name} refers to itself")
        inner = Queries(
            self.context.within(view.statement), {name: view.earlier}, (*self.views, view)
        )
        return _renamed(inner(view.query), view.names)

    def _body(self, node: exp.Expr, outer: Scope) -> Query:
        statement = self.context.statement
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.Subquery):
            statement.allow_only(node, "this", "alias", "joins", "pivots", *_TAIL)
            query = self(node.this, outer)
        elif isinstance(node, exp.Values):
            query = _renamed(values_query(self.sources(outer).rows(node)), node.alias_column_names)
        elif isinstance(node, exp.SetOperation):
            statement.allow_only(node, "this", "expression", "distinct", *_TAIL)
            query = self._set_operation(node, outer)
        else:
            statement.unsupported(node)
        relation = query.as_relation(self.context.alias())
        tail = self._tail(node, relation.columns, self.expressions(relation.columns, outer))
        return replace(query, sql=f"SELECT * FROM {relation.sql}{tail}")

    def _set_operation(self, node: exp.Expr, outer: Scope) -> Query:
        # A long chain of one operation leans to the left, and is unrolled.
        operands, first = [], node
        while first is node or (
            type(first) is type(node)
            and first.args.get("distinct") == node.args.get("distinct")
            and not any(map(first.args.get, (*_TAIL, "by_name")))
        ):
            operands.append(first.expression)
            first = first.this
        queries = [self(operand, outer) for operand in [first, *reversed(operands)]]
        if len({len(query.types) for query in queries}) > 1:
            self.context.statement.fail(
                node, "the sides have different numbers of columns", word=node.key
            )
        # Spark widens two at a time: 1, 2.5 and 'a' give '1.0'.
        steps = [
            list(itertools.accumulate(column, lambda a, b: types.common([a, b])))
            for column in zip(*(query.types for query in queries), strict=True)
        ]
        kinds, sides = [column[-1] for column in steps], []
        for place, query in enumerate(queries):
            relation = query.as_relation(self.context.alias())
            columns = (
                functools.reduce(cast, dict.fromkeys(wider[place:]), column.value).sql
                for column, wider in zip(relation.columns, steps, strict=True)
            )
            sides.append(f"(SELECT {', '.join(columns)} FROM {relation.sql})")
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        return Query(f" {operator} ".join(sides), queries[0].names, kinds)

    def _select(self, node: exp.Select, outer: Scope) -> Query:
        statement, get = self.context.statement, node.args.get
        statement.allow_only(node, "expressions", "distinct", "hint", *_CLAUSES, *_TAIL)
        sources = self.sources(outer)
        relation = sources.relation(node.args["from_"].this) if get("from_") else _NO_TABLE
        relation = sources.joined(
            relation, sorted([*(get("laterals") or []), *(get("joins") or [])], key=start_of)
        )
        windows = {window.name.lower(): window for window in get("windows") or []}
        inputs = replace(self.expressions(relation.columns, outer), windows=windows)
        where = f" WHERE {self.where(inputs, node.args['where'].this)}" if get("where") else ""
        outputs, relation = self._outputs(node, inputs, relation)
        if get("distinct"):
            statement.allow_only(node.args["distinct"])
        sql = (
            f"SELECT {'DISTINCT ' * bool(get('distinct'))}{', '.join(c.value.sql for c in outputs)}"
        )
        sql += f" FROM {relation.sql}{where}"
        # GROUP BY and HAVING prefer a column of the input to an alias, and ORDER BY the reverse.
        grouping = replace(inputs, scope=Scope(inputs.scope.columns, Scope(outputs, outer)))
        if get("group"):
            sql += f" GROUP BY {self._groups(node.args['group'], outputs, grouping)}"
        tests = ["count(*) > 0"] if _could_group_nothing(node) else []
        if get("having"):
            named = node.args["group"].find_all(exp.Column) if get("group") else []
            keys = {grouping(column).sql for column in named}
            grouped = Scope(
                [c for c in inputs.scope.columns if c.value.sql in keys],
                Scope(outputs, inputs.scope),
            )
            having = replace(inputs, scope=grouped, before_aliases=grouping.scope)
            tests.append(having.condition(node.args["having"].this))
        if tests:
            sql += f" HAVING {' AND '.join(tests)}"
        sql += self._tail(
            node,
            outputs,
            replace(inputs, scope=Scope(outputs, inputs.scope), before_aliases=grouping.scope),
        )
        return Query(sql, [c.name for c in outputs], [c.value.type for c in outputs])

    def where(self, expressions: Expressions, node: exp.Expr) -> str:
        sql = expressions.condition(node)
        for test in (
            node.unnest().flatten() if isinstance(node.unnest(), exp.And) else [node.unnest()]
        ):
            _prune_by_doubles(expressions, test)
        return sql

    def _outputs(
        self, node: exp.Expr, inputs: Expressions, relation: Relation
    ) -> tuple[list[Column], Relation]:
        """With the relation that generators such as explode make of `relation`."""
        outputs: list[Column] = []
        aliases: list[Column] = []
        for item in node.expressions:
            # An item may use the alias of an earlier one.
            lateral = replace(inputs, scope=inputs.scope.before(aliases))
            inner = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
            names = (
                [name.name for name in item.expressions]
                if isinstance(item, exp.Aliases)
                else [item.alias]
            )
            if isinstance(inner, exp.Anonymous) and inner.name.lower() in GENERATORS:
                with self.context.blaming(inner):
                    if node.args.get("group"):
                        raise Refusal(
                            f"with GROUP BY, apply {inner.name} in an outer query",
                            UnsupportedError,
                        )
                    arguments = [lateral(argument) for argument in inner.expressions]
                    generated = function_relation(self.context, inner.name.lower(), arguments)
                    outputs += generated.named("", list(filter(None, names))).columns
                relation = crossed(relation, generated)
            elif (columns := inputs.star(item)) is not None:
                outputs += [Column(column.name, column.value) for column in columns]
            else:
                value = lateral(item.unalias())
                outputs.append(Column(item.alias or _name_of(item), value))
            if item.alias:
                aliases.append(_reusable(outputs[-1], item))
        if not outputs:
            raise Refusal("SELECT needs a column")
        return outputs, relation

    def _groups(self, node: exp.Expr, outputs: Sequence[Column], expressions: Expressions) -> str:
        def key(part: exp.Expr) -> str:
            if isinstance(part, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
                word = {"groupingsets": "GROUPING SETS", "tuple": ""}.get(
                    part.key, part.key.upper()
                )
                return f"{word} ({', '.join(map(key, part.expressions))})"
            place = self._place(part, outputs)
            return (outputs[place - 1].value if place else expressions(part)).sql

        self.context.statement.allow_only(
            node, "expressions", "all", "rollup", "cube", "grouping_sets"
        )
        if node.args.get("all"):
            return "ALL"
        keys = ", ".join(map(key, node.expressions))
        for part in (
            part
            for name in ("rollup", "cube", "grouping_sets")
            for part in node.args.get(name) or []
        ):
            keys = key(part) if part.expressions else f"{part.key.upper()} ({keys})"
        return keys

    def _place(self, node: exp.Expr, outputs: Sequence[Column]) -> int | None:
        text = node.sql(comments=False) if isinstance(node, exp.Literal | exp.Neg) else ""
        if not re.fullmatch(r"-?\d{1,10}", text):
            return None
        place = int(text)
        if not 1 <= place <= len(outputs):
            self.context.statement.fail(
                node, f"the query has no column {place}, but {len(outputs)}"
            )
        return place

    def _sort_keys(
        self, item: exp.Expr, outputs: Sequence[Column], expressions: Expressions
    ) -> list[str]:
        if not isinstance(item, exp.Ordered):
            item = exp.Ordered(this=item.copy(), nulls_first=True)
        if isinstance(item.this, exp.Var) and item.this.name.upper() == "ALL":
            places = list(range(1, len(outputs) + 1))
        elif place := self._place(item.this, outputs):
            places = [place]
        else:
            is_name = isinstance(item.this, exp.Column) and not item.this.table
            name = item.this.name.lower() if is_name else None
            places = [i + 1 for i, column in enumerate(outputs) if column.name.lower() == name]
            if len(places) != 1:
                return [expressions.ordering(item)]
        values = {place: outputs[place - 1].value for place in places}
        return [
            expressions.ordering(item, sort_key(v) if pa.types.is_nested(v.type) else str(place))
            for place, v in values.items()
        ]

    def _tail(self, node: exp.Expr, outputs: Sequence[Column], expressions: Expressions) -> str:
        """One node has one partition, so SORT BY orders all rows and DISTRIBUTE BY does nothing."""
        clauses = filter(None, map(node.args.get, ("order", "sort", "cluster")))
        keys = [
            key
            for clause in clauses
            for item in clause.expressions
            for key in self._sort_keys(item, outputs, expressions)
        ]
        sql = f" ORDER BY {', '.join(keys)}" if keys else ""
        for name in ("limit", "offset"):
            clause = node.args.get(name)
            if not clause or clause.expression is None or clause.expression.name.upper() == "ALL":
                if clause and not isinstance(clause, exp.Limit):
                    self.context.statement.unsupported(clause)
                continue
            self.context.statement.allow_only(clause, "expression")
            count = self.context.evaluate(self.expressions()(clause.expression))
            if type(count) is not int or count < 0:
                self.context.statement.fail(
                    clause, f"{name.upper()} needs a whole number from 0 up"
                )
            sql += f" {name.upper()} {count}"
        return sql


def _renamed(query: Query, names: Sequence[str]) -> Query:
    if names and len(names) != len(query.names):
        raise Refusal(f"{len(names)} names are given for {len(query.names)} columns")
    return replace(query, names=list(names or query.names))


def _could_group_nothing(select: exp.Expr) -> bool:
    """Of no rows, DuckDB would give a total where Spark gives no row."""
    group = select.args.get("group")
    if group and group.args.get("all"):
        return not all(map(aggregates_in, select.expressions))
    return bool(group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))


def _reusable(column: Column, item: exp.Expr) -> Column:
    """A later item repeats the expression of an alias, and would draw another value."""
    if not any(call.name.lower() in _RANDOM for call in item.find_all(exp.Anonymous)):
        return column
    problem = failure(f"{column.name} is random; use it from an outer query")
    return Column(column.name, typed(problem, column.value.type))


def _name_of(node: exp.Expr) -> str:
    while isinstance(node, exp.Paren | exp.Cast) and not isinstance(node.this, exp.Literal):
        node = node.this
    if isinstance(node, exp.Column | exp.Dot | exp.Literal):
        return node.name
    text = node.sql(
        "spark", normalize_functions="lower", unsupported_level=ErrorLevel.IGNORE, comments=False
    )
    return f"({text})" if isinstance(node, exp.Binary) else text.replace("count(*)", "count(1)")


def _prune_by_doubles(expressions: Expressions, test: exp.Expr) -> None:
    """DuckDB keeps tests of doubles that NaN can pass to itself: in Arrow, NaN passes none."""
    if not isinstance(test, exp.GT | exp.GTE | exp.Between):
        return
    names = [part.name for part in test.this.parts] if isinstance(test.this, exp.Column) else []
    column, fields = Scope(expressions.scope.columns).find(names) or (None, ())
    if column is None or fields or column.prune is None or column.value.type != types.DOUBLE:
        return
    bounds = {">" if isinstance(test, exp.GT) else ">=": test.args.get("low") or test.expression}
    for operator, bound in (bounds | {"<=": test.args.get("high")}).items():
        if isinstance(bound, exp.Literal | exp.Neg | exp.Placeholder):
            value = expressions(bound)
            if (
                types.is_number(value.type)
                and value.constant is not None
                and math.isfinite(value.constant)
            ):
                column.prune(operator, float(value.constant))
