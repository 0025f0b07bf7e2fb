from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import implicit
from parka.sql._statement import Refusal
from parka.sql._values import Value, literal, typed

MANY = 1 << 20

# Given the values of its parameters, its body.
Lambda = Callable[..., Value]


@dataclass
class Call:
    name: str
    arguments: list[Value]
    argument_names: list[str | None] = field(default_factory=list)
    functions: list[Lambda] = field(default_factory=list)
    depth: int = 0
    """How many lambdas are around it."""
    descends: bool = False
    distinct: bool = False
    ignores_nulls: bool = False
    filter: str = ""
    window: str = ""

    def __getitem__(self, index: int) -> Value:
        return self.arguments[index]

    def __len__(self) -> int:
        return len(self.arguments)

    def check_count(self, least: int, most: int) -> None:
        if not least <= len(self) <= most:
            more = " or more" if most == MANY else f" to {most}" if most > least else ""
            noun = "argument" if least == most == 1 else "arguments"
            raise Refusal(f"{self.name} takes {least}{more} {noun}, not {len(self)}")

    def sql(self, index: int, type: pa.DataType, default: Any = None) -> str:
        return implicit(self[index] if index < len(self) else literal(default), type).sql

    def constant(self, index: int, kind: type[Any], default: Any = None) -> Any:
        value = self[index].constant if index < len(self) else default
        if not isinstance(value, kind):
            raise Refusal(
                f"argument {index + 1} of {self.name} must be a constant", UnsupportedError
            )
        return value

    def of_kind(self, index: int, test: Callable[[pa.DataType], bool]) -> Value:
        if not test(self[index].type):
            kind = types.spark_name(self[index].type)
            raise Refusal(f"argument {index + 1} of {self.name} cannot be {kind}")
        return self[index]


Build = Callable[[Call], Value]
FUNCTIONS: dict[str, Build] = {}
AGGREGATES: set[str] = set()  # and window functions
TAKE_LAMBDAS: set[str] = set()


def function(names: str, least: int, most: int | None = None) -> Callable[[Build], Build]:
    """Registers how to translate calls with so many arguments, not counting a lambda."""
    limit = least if most is None else most

    def register(build: Build) -> Build:
        def checked(call: Call) -> Value:
            call.check_count(least, limit)
            return build(call)

        FUNCTIONS.update(dict.fromkeys(names.split(), checked))
        return build

    return register


def apply(name: str, *arguments: Value) -> Value:
    return FUNCTIONS[name](Call(name, list(arguments), [None] * len(arguments)))


def define(
    names: str, takes: Sequence[pa.DataType], gives: pa.DataType, sql: str, *defaults: Any
) -> None:
    """A function of fixed types. `defaults` are those of its last arguments."""
    padded = [None] * (len(takes) - len(defaults)) + list(defaults)

    @function(names, len(takes) - len(defaults), len(takes))
    def build(call: Call) -> Value:
        arguments = [call.sql(i, type, padded[i]) for i, type in enumerate(takes)]
        return typed(sql.format(*arguments, name=call.name), gives)
