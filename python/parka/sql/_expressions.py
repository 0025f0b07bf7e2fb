"""From sqlglot's expressions to DuckDB's SQL, with Spark's types and meanings."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from parka._errors import UnsupportedError
from parka.sql import _literals as literals
from parka.sql import _types as types
from parka.sql._casts import cast, field_of, transformed, try_cast, unified
from parka.sql._context import Context
from parka.sql._operators import arithmetic, compare, condition, sort_key
from parka.sql._scope import Column, Query, Scope
from parka.sql._statement import Refusal
from parka.sql._types import BOOLEAN
from parka.sql._values import NULL, Value, failure, literal
from parka.sql.functions import AGGREGATES, FUNCTIONS, TAKE_LAMBDAS, Call, Lambda, apply

_COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
_ARITHMETIC: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
}
_BITWISE: dict[type[exp.Expr], str] = {
    exp.BitwiseAnd: "({} & {})",
    exp.BitwiseOr: "({} | {})",
    exp.BitwiseXor: "xor({}, {})",
}
# Syntax that stands for a call: the function, and the parts that are its arguments.
_AS_CALLS: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.Any: ("any", "this"),
    exp.CurrentDate: ("current_date",),
    exp.CurrentTimestamp: ("current_timestamp",),
    exp.DPipe: ("concat", "this", "expression"),
    exp.Extract: ("extract", "this", "expression"),
    exp.Overlay: ("overlay", "this", "expression", "from_", "for_"),
    exp.RegexpLike: ("rlike", "this", "expression"),
    exp.StrPosition: ("position", "substr", "this", "position"),
    exp.Substring: ("substring", "this", "start", "length"),
}
_WITH_UNIT = {"dateadd": "timestampadd", "datediff": "timestampdiff"}
_WITH_UNIT |= {"date_add": "timestampadd", "date_diff": "timestampdiff"}
_WITH_UNIT |= {name: name for name in _WITH_UNIT.values()}
_SQL_CHARACTERS_MAX = 64 << 20
_TYPED_LITERAL = re.compile(r"\b(date|timestamp\w*)\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class Expressions:
    """Translates the expressions of one clause."""

    context: Context
    scope: Scope
    subquery: Callable[[exp.Expr, Scope], Query]
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    before_aliases: Scope | None = None
    """In HAVING and ORDER BY, what the arguments of aggregates see."""
    in_aggregate: bool = False
    lambdas: int = 0
    only: str = ""
    """In a PIVOT, the test of the rows that aggregates take."""

    def __call__(self, node: exp.Expr) -> Value:
        with self.context.blaming(node):
            handler = next(
                (_HANDLERS[kind] for kind in type(node).__mro__ if kind in _HANDLERS), None
            )
            if handler is None:
                self.context.statement.unsupported(node)
            value = handler(self, node)
            if len(value.sql) > _SQL_CHARACTERS_MAX:  # Some functions repeat their arguments.
                raise Refusal("the expression nests too deeply; take it apart", UnsupportedError)
            return value

    def condition(self, node: exp.Expr) -> str:
        with self.context.blaming(node):
            return condition(self(node))

    def ordering(self, node: exp.Expr, sql: str | None = None) -> str:
        """One item of ORDER BY. sqlglot has filled in where Spark puts nulls."""
        self.context.statement.allow_only(node, "this", "desc", "nulls_first")
        direction = "DESC" if node.args.get("desc") else "ASC"
        nulls = "FIRST" if node.args.get("nulls_first") else "LAST"
        with self.context.blaming(node):
            return f"{sql or sort_key(self(node.this))} {direction} NULLS {nulls}"

    def star(self, node: exp.Expr) -> list[Column] | None:
        """The columns that `*` or `t.*` stands for; None for any other expression."""
        star = node.this if isinstance(node, exp.Column) else node
        if not isinstance(star, exp.Star):
            return None
        self.context.statement.allow_only(star, "except_")
        table = [part.name for part in node.parts[:-1]] if isinstance(node, exp.Column) else []
        columns = [c for c in self.scope.columns if c.is_in(table) and not c.hidden]
        if table and not columns and self.scope.find(table):
            struct = self._named(table)
            if types.is_struct(struct.type):
                columns = [Column(f.name, field_of(struct, i)) for i, f in enumerate(struct.type)]
        excepted = {self(column).sql for column in star.args.get("except_") or []}
        columns = [column for column in columns if column.value.sql not in excepted]
        if not columns:
            self.context.statement.fail(node, f"{'.'.join([*table, '*'])} stands for no columns")
        return columns

    def _named(self, parts: Sequence[str]) -> Value:
        found = self.scope.find(parts)
        if found is None:
            if len(parts) == 1 and parts[0].lower() in ("current_date", "current_timestamp"):
                return apply(parts[0].lower())
            raise Refusal(f"there is no column {'.'.join(parts)}{self.scope.describe()}")
        value = found[0].value
        for name in found[1]:
            value = member(value, name)
        return value

    def _column(self, node: exp.Expr) -> Value:
        if isinstance(node.this, exp.Star):
            raise Refusal("* cannot stand here")
        return self._named(
            [part.name for part in node.parts] if isinstance(node, exp.Column) else [node.name]
        )

    def _bracket(self, node: exp.Expr) -> Value:
        if len(node.expressions) != 1:
            self.context.statement.unsupported(node, "[")
        whole, index = self(node.this), self(node.expressions[0])
        if isinstance(index.constant, str) and not types.is_map(whole.type):
            return member(whole, index.constant)
        return apply("get", whole, index)

    def _cast(self, node: exp.Expr) -> Value:
        self.context.statement.allow_only(node, "this", "to", "safe")
        value, type = self(node.this), literals.type_of(node.args["to"])
        result = (try_cast if isinstance(node, exp.TryCast) else cast)(value, type)
        start = node.this.meta.get("start", 0)
        if result.constant is None and _TYPED_LITERAL.search(
            self.context.statement.text[max(0, start - 20) : start]
        ):
            problem = failure(f"this is no {types.spark_name(type)}: ", value.sql)
            return Value(f"coalesce({result.sql}, {problem})", type)
        return result

    def _negated(self, node: exp.Expr) -> Value:
        if isinstance(node.this, exp.Literal) and not node.this.is_string:
            return literals.number("-" + node.this.name)
        value = self(node.this)
        if value.type == types.INTERVAL:
            return replace(value, sql=f"(-{value.sql})")
        return apply("negative", value)

    def _arithmetic(self, node: exp.Expr) -> Value:
        operator = _ARITHMETIC[type(node)]
        return arithmetic(
            operator, self(node.this), self(node.expression), narrow=self.in_aggregate
        )

    def _bitwise(self, node: exp.Expr) -> Value:
        values = unified([self(part) for part in (node.this, node.expression) if part])
        if not types.is_integer(values[0].type):
            raise Refusal("bit operators need whole numbers")
        return Value(
            _BITWISE.get(type(node), "(~{})").format(*(v.sql for v in values)), values[0].type
        )

    def _connected(self, node: exp.Expr) -> Value:
        parts = [self.condition(part) for part in node.flatten()]
        return Value(f"({f' {node.key.upper()} '.join(parts)})", BOOLEAN)

    def _is(self, node: exp.Expr) -> Value:
        negation = "NOT " if node.args.get("negate") else ""
        if isinstance(node.expression, exp.Null):
            return Value(f"({self(node.this).sql} IS {negation}NULL)", BOOLEAN)
        if not isinstance(node.expression, exp.Boolean):
            self.context.statement.unsupported(node)
        return Value(f"({self.condition(node.this)} IS {negation}{node.expression.this})", BOOLEAN)

    def _between(self, node: exp.Expr) -> Value:
        self.context.statement.allow_only(node, "this", "low", "high")
        value = self(node.this)
        low, high = (
            compare(">=", value, self(node.args["low"])),
            compare("<=", value, self(node.args["high"])),
        )
        return Value(f"({low.sql} AND {high.sql})", BOOLEAN)

    def _in(self, node: exp.Expr) -> Value:
        self.context.statement.allow_only(node, "this", "expressions", "query")
        if node.args.get("query"):
            return _without_null(node, self._in_query(node))
        value, choices = self(node.this), [self(choice) for choice in node.expressions]
        if not choices:
            raise Refusal("IN needs a value")
        if types.is_struct(value.type):
            return Value(f"({' OR '.join(compare('=', value, c).sql for c in choices)})", BOOLEAN)
        if value.type == types.DATE:  # Spark compares their texts, which can skip no file.
            dates = [cast(c, types.DATE) if c.type == types.STRING else c for c in choices]
            choices = dates if all(date.constant for date in dates) else choices
        value, *choices = unified([value, *choices])
        return Value(f"({value.sql} IN ({', '.join(choice.sql for choice in choices)}))", BOOLEAN)

    def _in_query(self, node: exp.Expr) -> Value:
        wanted = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        rows = self.subquery(node.args["query"], self.scope).as_relation(self.context.alias(node))
        if len(wanted) != len(rows.columns):
            raise Refusal(f"IN has {len(wanted)} values, but its query {len(rows.columns)} columns")
        pairs = [unified([self(a), b.value]) for a, b in zip(wanted, rows.columns, strict=True)]
        if len(pairs) == 1:
            return Value(
                f"({pairs[0][0].sql} IN (SELECT {pairs[0][1].sql} FROM {rows.sql}))", BOOLEAN
            )
        # DuckDB's rows compare nulls as equal.
        equal = " AND ".join(f"{a.sql} = {b.sql}" for a, b in pairs)
        yes, maybe = (
            f"EXISTS (SELECT 1 FROM {rows.sql} WHERE {t})" for t in (equal, f"({equal}) IS NULL")
        )
        return Value(f"CASE WHEN {yes} THEN TRUE WHEN NOT {maybe} THEN FALSE END", BOOLEAN)

    def _scalar_query(self, node: exp.Expr) -> Value:
        query = self.subquery(node, self.scope)
        if len(query.types) != 1:
            raise Refusal("a query that stands for a value must have one column")
        return Value(f"({query.sql})", query.types[0])

    def _case(self, node: exp.Expr) -> Value:
        branches, default = node.args["ifs"], node.args.get("default")
        subject = self(node.this) if node.this else None
        tests = [
            compare("=", subject, self(branch.this)).sql if subject else self.condition(branch.this)
            for branch in branches
        ]
        *results, otherwise = unified(
            [*(self(b.args["true"]) for b in branches), self(default) if default else NULL]
        )
        cases = " ".join(f"WHEN {t} THEN {r.sql}" for t, r in zip(tests, results, strict=True))
        return Value(f"CASE {cases} ELSE {otherwise.sql} END", otherwise.type)

    def _like(self, node: exp.Expr) -> Value:
        escape = [self(node.expression)] if isinstance(node, exp.Escape) else []
        like = node.this if escape else node
        if not isinstance(like, exp.Like | exp.ILike):
            self.context.statement.unsupported(node)
        patterns, several = like.expression, isinstance(like.expression, exp.Any | exp.All)
        choices = patterns.this.unnest() if several else patterns
        tests = [
            "NOT " * bool(like.args.get("negate"))
            + apply(like.key, self(like.this), self(pattern), *escape).sql
            for pattern in (
                choices.expressions if several and isinstance(choices, exp.Tuple) else [choices]
            )
        ]
        return Value(
            f"({(' AND ' if isinstance(patterns, exp.All) else ' OR ').join(tests)})", BOOLEAN
        )

    def _trim(self, node: exp.Expr) -> Value:
        name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(
            node.args.get("position") or "", "trim"
        )
        return apply(name, *(self(part) for part in (node.expression, node.this) if part))

    def _as_call(self, node: exp.Expr) -> Value:
        name, *parts = _AS_CALLS[type(node)]
        return apply(name, *(self(node.args[part]) for part in parts if node.args.get(part)))

    def _call(self, node: exp.Expr) -> Value:
        """With whatever follows its parentheses."""
        call = Call("", [], depth=self.lambdas)
        node, order = self._read_suffixes(node, call)
        call.name = "any" if isinstance(node, exp.Any) else node.name.lower()
        parts = [node.this] if isinstance(node, exp.Any) else list(node.expressions)
        if call.name in ("current_database", "current_schema") and not parts:
            return literal(self.context.session.catalog.current)
        if call.name not in FUNCTIONS:
            self.context.statement.fail(
                node, f"the function {call.name} is not supported", UnsupportedError
            )
        if bool(order) != (call.name in ("percentile_cont", "percentile_disc")) or len(order) > 1:
            raise Refusal("WITHIN GROUP (ORDER BY x) goes with percentile_cont and percentile_disc")
        if order:
            parts, call.descends = [order[0].this, *parts], bool(order[0].args.get("desc"))
        if call.name in _WITH_UNIT and len(parts) == 3:
            call.name, parts[0] = _WITH_UNIT[call.name], exp.Var(this=parts[0].name)
        if call.name == "grouping_id" and not parts:
            parts = _grouping_keys(node)
        if parts and isinstance(parts[0], exp.Distinct):
            call.distinct, parts = True, [*parts[0].expressions, *parts[1:]]
        while call.name in TAKE_LAMBDAS and parts and isinstance(parts[-1], exp.Lambda):
            call.functions.insert(0, self._lambda(parts.pop()))
        is_aggregate = call.name in AGGREGATES
        if not is_aggregate and (call.window or call.filter or call.distinct or call.ignores_nulls):
            raise Refusal(f"{call.name} is no aggregate, and takes no OVER, FILTER or DISTINCT")
        inner = self
        if is_aggregate and not call.window:
            inner = replace(self, scope=self.before_aliases or self.scope, in_aggregate=True)
            call.filter = " AND ".join(filter(None, [call.filter, self.only]))
        inner._add_arguments(call, parts)
        with self.context.blaming(node):
            return FUNCTIONS[call.name](call)

    def _read_suffixes(self, node: exp.Expr, call: Call) -> tuple[exp.Expr, list[exp.Expr]]:
        """Into `call`. Gives the bare call, and the order of its WITHIN GROUP."""
        order = []
        while not isinstance(node, exp.Anonymous | exp.Any):
            if isinstance(node, exp.Window):
                call.window = f" OVER ({self._window(node)})"
            elif isinstance(node, exp.Filter):
                rows = replace(self, scope=self.before_aliases or self.scope)
                call.filter = rows.condition(node.expression.this)
            elif isinstance(node, exp.WithinGroup) and node.expression:
                order = node.expression.expressions
            elif isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
                call.ignores_nulls = isinstance(node, exp.IgnoreNulls)
            else:
                self.context.statement.unsupported(node)
            node = node.this
        return node, order

    def _add_arguments(self, call: Call, parts: Sequence[exp.Expr]) -> None:
        for part in parts:
            if call.name == "count" and isinstance(part, exp.Star) and not call.distinct:
                found = [("", literal(1))]
            elif (columns := self.star(part)) is not None:
                found = [(column.name, column.value) for column in columns]
            else:
                is_named = isinstance(part, exp.Alias | exp.Column | exp.Dot)
                found = [(part.alias_or_name if is_named else "", self(part.unalias()))]
            call.argument_names += [name or None for name, _ in found]
            call.arguments += [value for _, value in found]

    def _tuple(self, node: exp.Expr) -> Value:
        call = Call("struct", [])
        self._add_arguments(call, node.expressions)
        return FUNCTIONS["struct"](call)

    def _lambda(self, node: exp.Expr) -> Lambda:
        def translate(*values: Value) -> Value:
            if len(node.expressions) > len(values):
                raise Refusal(f"this function is given at most {len(values)} values")
            columns = [Column(p.name, v) for p, v in zip(node.expressions, values, strict=False)]
            inner = replace(self, scope=Scope(columns, self.scope), lambdas=self.lambdas + 1)
            return inner(node.this)

        return translate

    def _window(self, node: exp.Expr) -> str:
        parts = dict(node.args)
        seen = set()
        while name := parts.pop("alias", None):
            if name.name.lower() not in self.windows or name.name.lower() in seen:
                self.context.statement.fail(name, f"there is no window {name.name}")
            seen.add(name.name.lower())
            parts = self.windows[name.name.lower()].args | {k: v for k, v in parts.items() if v}
        clauses = []
        if keys := parts.get("partition_by"):
            clauses.append("PARTITION BY " + ", ".join(self(key).sql for key in keys))
        if order := parts.get("order"):
            clauses.append("ORDER BY " + ", ".join(map(self.ordering, order.expressions)))
        if frame := parts.get("spec"):
            self.context.statement.allow_only(
                frame, "kind", "start", "start_side", "end", "end_side"
            )
            ends = " AND ".join(self._frame_end(frame, end) for end in ("start", "end"))
            clauses.append(
                f"{'RANGE' if frame.args['kind'].upper() == 'RANGE' else 'ROWS'} BETWEEN {ends}"
            )
        return " ".join(clauses)

    def _frame_end(self, frame: exp.Expr, end: str) -> str:
        bound, side = frame.args.get(end), frame.args.get(f"{end}_side")
        if not side:
            return "CURRENT ROW"
        distance = self(bound).sql if isinstance(bound, exp.Expr) else "UNBOUNDED"
        return f"{distance} {'PRECEDING' if side.upper() == 'PRECEDING' else 'FOLLOWING'}"


def member(value: Value, name: str) -> Value:
    """What a dot gives."""
    if types.is_map(value.type):
        return apply("get", value, literal(name))
    if types.is_array(value.type):
        return transformed(value, lambda element: member(element, name))
    names = [f.name.lower() for f in value.type] if types.is_struct(value.type) else []
    if name.lower() not in names:
        raise Refusal(f"{types.spark_name(value.type)} has no field {name}")
    return field_of(value, names.index(name.lower()))


def aggregates_in(node: exp.Expr) -> bool:
    calls = node.find_all(exp.Anonymous, exp.Any)
    return any(isinstance(call, exp.Any) or call.name.lower() in AGGREGATES for call in calls)


def _grouping_keys(node: exp.Expr) -> list[exp.Expr]:
    select = node.find_ancestor(exp.Select)
    if select is None or not select.args.get("group"):
        raise Refusal("grouping_id needs GROUP BY")
    sets = exp.Group | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple | exp.Paren
    parts = select.args["group"].dfs(prune=lambda part: not isinstance(part, sets))
    keys = sorted((part for part in parts if not isinstance(part, sets)), key=start_of)
    return list(dict.fromkeys(keys))


def start_of(node: exp.Expr) -> int:
    return min((int(part.meta["start"]) for part in node.walk() if "start" in part.meta), default=0)


def _without_null(node: exp.Expr, found: Value) -> Value:
    """Spark makes a join of IN (SELECT ...), so where it or NOT IN would be null, it is false."""
    is_negated, around = False, node.parent
    while isinstance(around, exp.Paren | exp.Not | exp.And | exp.Or):
        is_negated ^= isinstance(around, exp.Not)
        around = around.parent
    if isinstance(around, exp.Where | exp.Having | exp.Join):  # Null is as good as false.
        return found
    return Value(f"coalesce({found.sql}, {is_negated})", BOOLEAN)


def _literal(_: Expressions, node: exp.Expr) -> Value:
    return literals.number(node.name) if node.is_number else literal(node.name)


def _bytes(_: Expressions, node: exp.Expr) -> Value:
    if not re.fullmatch("[0-9a-fA-F]*", node.name):
        raise Refusal("bytes are written as hexadecimal digits")
    return literal(bytes.fromhex("0" * (len(node.name) % 2) + node.name))


_HANDLERS: dict[type[Any], Callable[[Expressions, Any], Value]] = {
    **dict.fromkeys([exp.Literal, exp.RawString, exp.Var], _literal),
    **dict.fromkeys([exp.Column, exp.Identifier], Expressions._column),
    **dict.fromkeys([exp.Anonymous, exp.Window, exp.Filter, exp.WithinGroup], Expressions._call),
    **dict.fromkeys([exp.IgnoreNulls, exp.RespectNulls], Expressions._call),
    **dict.fromkeys([exp.And, exp.Or], Expressions._connected),
    **dict.fromkeys([exp.Like, exp.ILike, exp.Escape], Expressions._like),
    **dict.fromkeys([*_BITWISE, exp.BitwiseNot], Expressions._bitwise),
    **dict.fromkeys(_ARITHMETIC, Expressions._arithmetic),
    **dict.fromkeys(_AS_CALLS, Expressions._as_call),
    **dict.fromkeys(
        _COMPARISONS, lambda e, n: compare(_COMPARISONS[type(n)], e(n.this), e(n.expression))
    ),
    exp.Between: Expressions._between,
    exp.Boolean: lambda e, n: literal(n.this),
    exp.Bracket: Expressions._bracket,
    exp.Case: Expressions._case,
    exp.Cast: Expressions._cast,
    exp.Concat: lambda e, n: literal("".join(part.name for part in n.expressions)),
    exp.Dot: lambda e, n: member(e(n.this), n.expression.name),
    exp.Exists: lambda e, n: Value(f"(EXISTS ({e.subquery(n.this, e.scope).sql}))", BOOLEAN),
    exp.HexString: _bytes,
    exp.In: Expressions._in,
    exp.Interval: lambda e, n: literals.interval(n),
    exp.Is: Expressions._is,
    exp.Neg: Expressions._negated,
    exp.Not: lambda e, n: Value(f"(NOT {e.condition(n.this)})", BOOLEAN),
    exp.Null: lambda e, n: NULL,
    exp.Paren: lambda e, n: e(n.this),
    exp.Placeholder: lambda e, n: literals.parameter(e.context.parameter(n.name)),
    exp.Subquery: Expressions._scalar_query,
    exp.Trim: Expressions._trim,
    exp.Tuple: Expressions._tuple,
}
