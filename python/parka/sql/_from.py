"""The FROM clause: tables, views, VALUES, joins, lateral views and pivots."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, unified
from parka.sql._context import Context
from parka.sql._expressions import Expressions
from parka.sql._operators import compare
from parka.sql._pivots import pivoted
from parka.sql._scope import Column, Query, Relation, Scope, relation_of
from parka.sql._session import DataView, FileView, QueryView, View
from parka.sql._sources import arrow_relation, file_relation
from parka.sql._statement import Refusal
from parka.sql._tables import function_relation, stored_relation
from parka.sql._values import Value

_JOINS = {
    **{("", kind): "INNER" for kind in ("", "INNER", "CROSS")},
    **{(side, kind): side for side in ("LEFT", "RIGHT", "FULL") for kind in ("", "OUTER")},
    **{(side, kind): kind for side in ("", "LEFT") for kind in ("SEMI", "ANTI")},
}


@dataclass(frozen=True)
class Sources:
    """Translates what follows one FROM."""

    expressions: Expressions
    """Its scope is what the enclosing queries offer."""
    named: Mapping[str, Query | View | None]
    """Common table expressions, each as the name that DuckDB has for it, and replaced views."""
    view_query: Callable[[str, QueryView], Query]

    @property
    def context(self) -> Context:
        return self.expressions.context

    def relation(self, node: exp.Expr, left: Sequence[Column] = ()) -> Relation:
        """`left` is what a lateral source sees."""
        with self.context.blaming(node):
            relation = self._unnamed(node, left)
            if alias := node.args.get("alias"):
                relation = relation.named(alias.name, [column.name for column in alias.columns])
            for pivot in node.args.get("pivots") or []:
                query = pivoted(self._seeing(relation.columns), relation, pivot)
                relation = query.as_relation(self.context.alias()).named(pivot.alias)
        return self.joined(relation, node.args.get("joins") or [])

    def joined(self, relation: Relation, nodes: Sequence[exp.Expr]) -> Relation:
        for node in nodes:
            if isinstance(node, exp.Join):
                with self.context.blaming(node):
                    relation = self._join(relation, node)
            else:
                relation = crossed(relation, self.relation(node, relation.columns))
        return relation

    def rows(self, node: exp.Expr) -> list[list[Value]]:
        """Of VALUES."""
        rows = [
            [self.expressions(cell.unalias()) for cell in row.expressions]
            for row in node.expressions
        ]
        for row, values in zip(node.expressions, rows, strict=True):
            if len(values) != len(rows[0]):
                self.context.statement.fail(
                    row, f"this row has {len(values)} values, and the first {len(rows[0])}"
                )
        return rows

    def _seeing(self, columns: Sequence[Column]) -> Expressions:
        return replace(self.expressions, scope=Scope(list(columns), self.expressions.scope))

    def _unnamed(self, node: exp.Expr, left: Sequence[Column]) -> Relation:
        statement, alias = self.context.statement, self.context.alias
        if isinstance(node, exp.Values):
            return values_query(self.rows(node)).as_relation(alias())
        if isinstance(node, exp.Subquery):
            if isinstance(node.this, exp.Table | exp.Values) or node.this.args.get("alias"):
                inner = self.relation(node.this)
                return Relation(
                    f"({inner.sql})" if node.this.args.get("joins") else inner.sql, inner.columns
                )
            return self.expressions.subquery(node, self.expressions.scope).as_relation(alias())
        if not isinstance(node, exp.Table | exp.Lateral):
            statement.unsupported(node)
        statement.allow_only(
            node, "this", "db", "catalog", "alias", "version", "joins", "pivots", "view", "outer"
        )
        if isinstance(node.this, exp.Anonymous):
            arguments = [self._seeing(left)(argument) for argument in node.this.expressions]
            return function_relation(
                self.context, node.this.name.lower(), arguments, outer=bool(node.args.get("outer"))
            )
        if isinstance(node, exp.Lateral):
            inner = self.expressions.subquery(node.this, self._seeing(left).scope).as_relation(
                alias()
            )
            return Relation(f"LATERAL {inner.sql}", inner.columns)
        return self._table(node)

    def _table(self, node: exp.Table) -> Relation:
        parts = [self._part(part) for part in node.parts]
        name, version = parts[0].lower(), node.args.get("version")
        found = (
            self.named.get(name, self.context.session.views.get(name)) if len(parts) == 1 else None
        )
        if version and (found or version.name != "TIMESTAMP" or version.args["kind"] != "AS OF"):
            self.context.statement.unsupported(
                version, version.name, "; a Hudi table takes TIMESTAMP AS OF"
            )
        if found is None:
            return stored_relation(
                self.context, parts, self.expressions(version.expression) if version else None
            )
        if isinstance(found, Query):
            relation = relation_of(found.sql, self.context.alias(), found.names, found.types)
        elif isinstance(found, DataView):
            relation = arrow_relation(self.context, found.rows, found.rows.schema)
        elif isinstance(found, FileView):
            relation = file_relation(self.context, found.format, found.path, found.options)
        else:
            relation = self.view_query(name, found).as_relation(self.context.alias())
        return relation.named(name)

    def _part(self, part: exp.Expr) -> str:
        if not isinstance(part, exp.Identifier):
            raise Refusal("a table's name must be written out", UnsupportedError)
        return part.name

    def _join(self, left: Relation, node: exp.Join) -> Relation:
        self.context.statement.allow_only(node, "this", "on", "using", "side", "kind", "method")
        kind = _JOINS.get((node.side, node.kind))
        if kind is None or node.method not in ("", "NATURAL"):
            self.context.statement.unsupported(node, node.method or node.kind)
        right = self.relation(node.this, left.columns)
        names = [name.name for name in node.args.get("using") or []]
        if node.method:
            theirs = {c.name.lower() for c in right.columns if not c.hidden}
            names = [c.name for c in left.columns if c.name.lower() in theirs and not c.shadowed]
        pairs = [(_only(left, name), _only(right, name)) for name in names]
        tests = [compare("=", a.value, b.value).sql for a, b in pairs]
        if on := node.args.get("on"):
            tests.append(self._seeing([*left.columns, *right.columns]).condition(on))
        sql = f"{left.sql} {kind} JOIN {right.sql} ON {' AND '.join(tests) or 'TRUE'}"
        if kind in ("SEMI", "ANTI"):
            keys = [key for key, _ in pairs]
            return Relation(sql, [*keys, *(c for c in left.columns if c not in keys)])
        keys = [column for pair in pairs for column in pair]
        used = set(map(id, keys))
        return Relation(
            sql,
            [
                *(_shared(kind, a, b) for a, b in pairs),
                *(replace(key, shadowed=True) for key in keys),
                *(c for c in [*left.columns, *right.columns] if id(c) not in used),
            ],
        )


def crossed(left: Relation, right: Relation) -> Relation:
    return Relation(f"{left.sql} CROSS JOIN {right.sql}", [*left.columns, *right.columns])


def values_query(rows: Sequence[Sequence[Value]]) -> Query:
    kinds = [types.common({value.type for value in column}) for column in zip(*rows, strict=True)]
    texts = (
        ", ".join(cast(value, kind).sql for value, kind in zip(row, kinds, strict=True))
        for row in rows
    )
    return Query(
        f"VALUES ({'), ('.join(texts)})", [f"col{i + 1}" for i in range(len(kinds))], kinds
    )


def _only(relation: Relation, name: str) -> Column:
    found = Scope(relation.columns).find([name])
    if found is None:
        raise Refusal(f"one side of the join has no column {name}")
    return found[0]


def _shared(kind: str, left: Column, right: Column) -> Column:
    if kind != "FULL":
        return Column(left.name, right.value if kind == "RIGHT" else left.value)
    a, b = unified([left.value, right.value])
    return Column(left.name, Value(f"coalesce({a.sql}, {b.sql})", a.type))
