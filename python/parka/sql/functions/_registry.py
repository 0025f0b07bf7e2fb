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

# Given the types of its parameters, their names in DuckDB and its body.
Lambda = Callable[[Sequence[pa.DataType]], tuple[list[str], Value]]


@dataclass
class Call:
    name: str
    arguments: list[Value]
    argument_names: list[str | None] = field(default_factory=list)
    function: Lambda | None = None
    distinct: bool = False
    ignores_nulls: bool = False
    filter: str = ""
    window: str = ""

    def __getitem__(self, index: int) -> Value:
        return self.arguments[index]

    def __len__(self) -> int:
        return len(self.arguments)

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


def function(names: str, least: int, most: int | None = None) -> Callable[[Build], Build]:
    """Registers how to translate calls with so many arguments, not counting a lambda."""
    limit = least if most is None else most

    def register(build: Build) -> Build:
        def checked(call: Call) -> Value:
            if not least <= len(call) <= limit:
                count = (
                    f"{least} or more"
                    if limit == MANY
                    else " to ".join(map(str, sorted({least, limit})))
                )
                raise Refusal(f"{call.name} takes {count} arguments, not {len(call)}")
            return build(call)

        FUNCTIONS.update(dict.fromkeys(names.split(), checked))
        return build

    return register


def define(
    names: str, takes: Sequence[pa.DataType], gives: pa.DataType, sql: str, *defaults: Any
) -> None:
    """A function of fixed types. `defaults` are those of its last arguments."""
    padded = [None] * (len(takes) - len(defaults)) + list(defaults)

    @function(names, len(takes) - len(defaults), len(takes))
    def build(call: Call) -> Value:
        arguments = [call.sql(i, type, padded[i]) for i, type in enumerate(takes)]
        return typed(sql.format(*arguments, name=call.name), gives)
