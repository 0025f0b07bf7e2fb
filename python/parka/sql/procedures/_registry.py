import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from parka._errors import UnsupportedError
from parka._table import Table
from parka.sql._context import Context
from parka.sql._cursor import Cursor
from parka.sql._query import Queries
from parka.sql._result import Result, listing
from parka.sql._sources import arrow_relation
from parka.sql._statement import Refusal, split
from parka.sql._tables import entry_named
from parka.sql._target import row_of, select

Rows = Iterable[Sequence[Any]]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    default: Any
    required: bool

    def __str__(self) -> str:
        default = "" if self.default is None else f", by default {self.default}"
        return f"{self.name} ({self.kind}{', required' if self.required else default})"

    def convert(self, value: Any) -> Any:
        text = str(value).strip().lower()
        if value is None or self.kind == "string":
            return self.default if value is None else str(value)
        if self.kind == "bool" and text in ("true", "false"):
            return text == "true"
        if self.kind == "int" and re.fullmatch(r"-?\d{1,18}", text):
            return int(text)
        raise Refusal(
            f"{self.name} must be {'true or false' if self.kind == 'bool' else 'a whole number'}"
        )


@dataclass(frozen=True)
class Arguments:
    context: Context
    values: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def table(self) -> Table:
        """By the argument `table`, or else `path`."""
        name, path = self.values.get("table"), self.values.get("path")
        if not name and not path:
            raise Refusal("give a table or a path")
        return self.context.session.table(
            entry_named(self.context, name).path if name else str(path)
        )

    @property
    def options(self) -> dict[str, str]:
        pairs = [
            pair.partition("=")
            for pair in re.split(r",(?=\s*[\w.]+\s*=)", self["options"] or "")
            if pair.strip()
        ]
        if not all(equals for _, equals, _ in pairs):
            raise Refusal("options are written as 'name=value, name=value'")
        return {name.strip(): value.strip() for name, _, value in pairs}

    def names(self, name: str) -> list[str]:
        return [part.strip() for part in (self[name] or "").split(",") if part.strip()]

    def refuse(self, *names: str) -> None:
        """Arguments that Hudi has, and that Parka would otherwise ignore."""
        for name in names:
            if self[name]:
                raise Refusal(f"the argument {name} is not supported", UnsupportedError)

    def limited(self, rows: Rows) -> Rows:
        """With a filter, `call` applies the limit afterwards."""
        limit = None if self.values.get("filter") else self["limit"]
        return rows if limit is None or limit < 0 else itertools.islice(rows, limit)


@dataclass(frozen=True)
class Procedure:
    parameters: list[Parameter]
    columns: str
    run: Callable[[Arguments], Rows]


PROCEDURES: dict[str, Procedure] = {}


def procedure(
    names: str, parameters: str, columns: str
) -> Callable[[Callable[[Arguments], Rows]], Callable[[Arguments], Rows]]:
    """A parameter is `name`, `name:int` or `name:bool`, then `!` if required or `=default`."""
    parsed = []
    for name, kind, required, default in re.findall(r"(\w+)(?::(\w+))?(!?)(?:=(\S+))?", parameters):
        plain = Parameter(name, kind or "string", None, bool(required))
        parsed.append(Parameter(name, plain.kind, plain.convert(default or None), plain.required))

    def register(run: Callable[[Arguments], Rows]) -> Callable[[Arguments], Rows]:
        PROCEDURES.update(dict.fromkeys(names.split(), Procedure(parsed, columns, run)))
        return run

    return register


def find(name: str) -> Procedure:
    if name.lower() not in PROCEDURES:
        close = difflib.get_close_matches(name.lower(), PROCEDURES, 1, 0.8)
        advice = f"did you mean {close[0]}?" if close else "CALL help() lists those that are"
        raise Refusal(f"the procedure {name} is not supported; {advice}", UnsupportedError)
    return PROCEDURES[name.lower()]


def call(context: Context, cursor: Cursor) -> Result:
    name = cursor.dotted_name("a procedure")[-1]
    start, found = cursor.previous, find(name)
    by_name = {parameter.name.lower(): parameter for parameter in found.parameters}
    given: dict[str, Any] = {}

    def argument() -> None:
        at = cursor.token
        if word := cursor.take_label("=>"):
            parameter = by_name.get(word.lower())
        else:
            parameter = found.parameters[len(given)] if len(given) < len(by_name) else None
        if parameter is None:
            cursor.fail(f"{name} takes only {', '.join(p.name for p in found.parameters)}", at=at)
        if parameter.name in given:
            cursor.fail(f"{parameter.name} is given twice", at=at)
        given[parameter.name] = parameter.convert(
            context.evaluate(Queries(context).expressions()(cursor.expression()))
        )

    if not cursor.at_end:
        cursor.group(argument)
    cursor.finish()
    values = {parameter.name: parameter.default for parameter in found.parameters} | given
    try:
        if missing := [p.name for p in found.parameters if p.required and values[p.name] is None]:
            raise Refusal(f"{name} needs the argument {missing[0]}")
        result = listing(found.columns, found.run(Arguments(context, values)))
        for statement in split(values.get("filter") or "", "filter"):
            result = _filtered(context.afresh().within(statement), result, values.get("limit"))
        return result
    except Refusal as refusal:
        cursor.fail(str(refusal), refusal.kind, start)


def _filtered(context: Context, result: Result, limit: int | None) -> Result:
    """By the condition that is the context's statement."""
    relation = arrow_relation(context, result.to_arrow(), result.schema)
    node = context.statement.parse(context.statement.tokens, exp.Condition)
    test = Queries(context).expressions(relation.columns).condition(node)
    rows = context.reader(select(row_of(relation), f"FROM {relation.sql} WHERE {test}")).read_all()
    return Result(rows.schema, rows.slice(0, None if (limit or 0) < 0 else limit).to_batches)


@procedure("help", "cmd", "result")
def _help(arguments: Arguments) -> Rows:
    if not arguments["cmd"]:
        lines = ["CALL help(cmd => 'name') describes each of these:", *sorted(PROCEDURES)]
    else:
        found = find(arguments["cmd"])
        lines = ["parameters:", *(f"  {parameter}" for parameter in found.parameters)]
        lines += ["outputType:", *(f"  {c.partition(':')[0]}" for c in found.columns.split())]
    return [["\n".join(lines)]]
