"""Reading the statements that sqlglot does not parse, word by word."""

import re
from collections.abc import Callable
from typing import NoReturn, TypeVar

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from parka._errors import Error, InvalidArgumentError, UnsupportedError
from parka.sql._statement import Statement

_Item = TypeVar("_Item")
_TEXTS = (TokenType.STRING, TokenType.RAW_STRING)


class Cursor:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._tokens = statement.tokens
        self._next = 0

    @property
    def at_end(self) -> bool:
        return self._next == len(self._tokens)

    @property
    def token(self) -> Token:
        """The next one, or else the last."""
        return self._tokens[min(self._next, len(self._tokens) - 1)]

    @property
    def previous(self) -> Token:
        return self._tokens[max(self._next - 1, 0)]

    def fail(
        self, message: str, kind: type[Error] = InvalidArgumentError, at: Token | None = None
    ) -> NoReturn:
        token = at or self.token
        raise self.statement.error(kind, message, token.start, token.end) from None

    def expected(self, what: str) -> NoReturn:
        word = self.written(self.token)
        self.fail(
            f"expected {what} after {word}" if self.at_end else f"expected {what}, not {word}"
        )

    def unsupported(self, advice: str = "") -> NoReturn:
        if self.at_end:
            self.expected("more")
        self.fail(f"{self.written(self.token)} is not supported here{advice}", UnsupportedError)

    def written(self, token: Token) -> str:
        return self.statement.text[token.start : token.end + 1]

    def sees(self, words: str) -> bool:
        return self._after(words) is not None

    def take(self, words: str) -> bool:
        """Moves past these words, given in capitals, if they come next."""
        after = self._after(words)
        self._next = self._next if after is None else after
        return after is not None

    def expect(self, words: str) -> None:
        if not self.take(words):
            self.expected(words)

    def finish(self) -> None:
        if not self.at_end:
            self.unsupported()

    def name(self, what: str = "a name") -> str:
        quoted = self.token.token_type == TokenType.IDENTIFIER
        if self.at_end or not (quoted or re.fullmatch(r"\w+", self.written(self.token))):
            self.expected(what)
        token = self._advance()
        return token.text if quoted else self.written(token)

    def take_label(self, mark: str) -> str | None:
        """A name and `mark`, if they come next."""
        following = self._tokens[self._next + 1 : self._next + 2]
        if [self.written(token) for token in following] != [mark]:
            return None
        name = self.name()
        self._advance()
        return name

    def dotted_name(self, what: str = "a name") -> list[str]:
        parts = [self.name(what)]
        while self.take("."):
            parts.append(self.name(what))
        return parts

    def sees_text(self) -> bool:
        return not self.at_end and self.token.token_type in _TEXTS

    def text(self, what: str = "text in quotes") -> str:
        if not self.sees_text():
            self.expected(what)
        return self._advance().text

    def items(self, read: Callable[[], _Item]) -> list[_Item]:
        """One or more, with commas between them."""
        found = [read()]
        while self.take(","):
            found.append(read())
        return found

    def group(self, read: Callable[[], _Item]) -> list[_Item]:
        """Any number, in parentheses."""
        self.expect("(")
        found = [] if self.sees(")") else self.items(read)
        self.expect(")")
        return found

    def properties(self) -> dict[str, str]:
        """`(name = 'value', 'other.name' value)`."""
        return dict(self.group(self._property))

    def property_name(self) -> str:
        return self.text() if self.sees_text() else ".".join(self.dotted_name("a property's name"))

    def expression(self) -> exp.Expr:
        """Up to the next comma or closing parenthesis of this level."""
        first, depth = self._next, 0
        while not self.at_end and (depth > 0 or not (self.sees(",") or self.sees(")"))):
            word = self.written(self._advance())
            depth += (word in ("(", "[")) - (word in (")", "]"))
        if self._next == first:
            self.expected("a value")
        return self.statement.parse(self._tokens[first : self._next], exp.Condition)

    def rest(self) -> exp.Expr:
        if self.at_end:
            self.expected("a query")
        tokens, self._next = self._tokens[self._next :], len(self._tokens)
        return self.statement.parse(tokens)

    def rest_as_written(self) -> str:
        start = self._tokens[self._next - 1].end + 1
        self._next = len(self._tokens)
        return self.statement.text[start : self._tokens[-1].end + 1].strip()

    def sees_query(self) -> bool:
        words = (self.written(token).upper() for token in self._tokens[self._next :])
        first = next((word for word in words if word != "("), "")
        return first in ("SELECT", "WITH", "VALUES", "FROM")

    def take_until(self, *words: str) -> list[Token]:
        """The tokens before the first of these words outside parentheses, or all."""
        first, depth = self._next, 0
        while not self.at_end and (depth > 0 or not any(map(self.sees, words))):
            word = self.written(self._advance())
            depth += (word == "(") - (word == ")")
        return self._tokens[first : self._next]

    def _property(self) -> tuple[str, str]:
        name = self.property_name()
        self.take("=")
        if self.sees_text():
            return name, self.text()
        sign = "-" if self.take("-") else ""
        if self.at_end or self.token.token_type not in (
            TokenType.NUMBER,
            TokenType.TRUE,
            TokenType.FALSE,
        ):
            self.expected("a value in quotes")
        return name, sign + self.written(self._advance()).lower()

    def _advance(self) -> Token:
        self._next += 1
        return self._tokens[self._next - 1]

    def _after(self, words: str) -> int | None:
        wanted, position = words.split(), self._next
        while wanted and position < len(self._tokens):
            found = self.written(self._tokens[position]).upper().split()  # as in PARTITIONED BY
            if found != wanted[: len(found)]:
                return None
            wanted, position = wanted[len(found) :], position + 1
        return None if wanted else position
