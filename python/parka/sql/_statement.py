"""SQL text as statements of tokens, and errors that point into it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, TokenError
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from parka._errors import Error, InvalidArgumentError, UnsupportedError

TEXT_CHARACTERS_MAX = 16 << 20
SECRET = re.compile(r"(?i)secret|password|token|credential|access.?key|\.key\b")
_SETTING = re.compile(
    r"""(?<![\w.-])([\w-]+\.[\w.-]+)['"`]?\s*(?:=\s*|\s(?=['"]))('[^']*|"[^"]*|[^\s;]*)"""
)
_SETTING_CHARACTERS_MAX = 8192
_SHOWN_CHARACTERS = 50  # on each side of an error
_DIALECT = Spark()
_SPECIAL_SYNTAX = {"CAST", "EXTRACT", "OVERLAY", "POSITION", "SUBSTR", "SUBSTRING", "TRIM"}
_QUOTED = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`""", re.S)
_OPENING = re.compile(r"""['"`]|/\*""")


class Refusal(Exception):
    """A fault in a part of a statement, raised where its place is not known."""

    def __init__(self, message: str, kind: type[Error] = InvalidArgumentError) -> None:
        super().__init__(message)
        self.kind = kind


class _Tokenizer(Spark.Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()  # or it would take their rest for one string


class _Parser(SparkParser):
    """Leaves calls as they were written: sqlglot's own nodes for them mix dialects."""

    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    ARRAY_CONSTRUCTORS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: parse
        for name, parse in SparkParser.FUNCTION_PARSERS.items()
        if name.removeprefix("TRY_") in _SPECIAL_SYNTAX
    }
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: SparkParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ["ANY", "CASE"]
    }
    # A `?` is named by its place in the text.
    PLACEHOLDER_PARSERS: ClassVar[dict[TokenType, Any]] = {
        **SparkParser.PLACEHOLDER_PARSERS,
        TokenType.PLACEHOLDER: lambda self: exp.Placeholder(this=f"?{self._prev.start}"),
    }
    EXTRACT_FUNCTIONS: ClassVar[dict[str, Any]] = {}
    # In Spark, || has the rank of +, and a plus sign makes a number of text.
    TERM: ClassVar[dict[TokenType, Any]] = {**SparkParser.TERM, TokenType.DPIPE: exp.DPipe}
    UNARY_PARSERS: ClassVar[dict[TokenType, Any]] = {
        **SparkParser.UNARY_PARSERS,
        TokenType.PLUS: lambda self: exp.Anonymous(
            this="positive", expressions=[self._parse_unary() or self.raise_error("No operand")]
        ),
    }
    STRICT_CAST = True

    def _parse_bitwise(self) -> exp.Expr | None:
        """sqlglot gives these one rank, and Spark three."""
        return self._parse_ranks([TokenType.PIPE, TokenType.CARET, TokenType.AMP])

    def _parse_ranks(self, operators: list[TokenType]) -> exp.Expr | None:
        if not operators:
            return self._parse_term()
        loosest, *others = operators
        this = self._parse_ranks(others)
        while self._match(loosest):
            right = self._parse_ranks(others)
            this = self.expression(self.BITWISE[loosest](this=this, expression=right))
        return this

    def _warn_unsupported(self) -> None:
        self.raise_error("Unsupported syntax", self._tokens[0])


@dataclass(frozen=True)
class Statement:
    """One statement of `text`, which came from `origin`, a file's name or ""."""

    text: str
    tokens: list[Token]
    origin: str = ""

    def error(self, kind: type[Error], message: str, start: int, end: int) -> Error:
        """`start` and `end` are the first and the last character of the word at fault."""
        line_start = self.text.rfind("\n", 0, start) + 1
        first = max(0, start - _SETTING_CHARACTERS_MAX)
        text = self.text[:first] + _SETTING.sub(_masked, self.text[first : end + _SHOWN_CHARACTERS])
        line = text[line_start:].partition("\n")[0].rstrip()
        column = start - line_start
        hidden = max(0, column - _SHOWN_CHARACTERS)
        shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line[hidden : column + _SHOWN_CHARACTERS])
        marks = "^" * max(1, min(end + 1 - start, len(shown) - column + hidden))
        place = f"line {self.text.count(chr(10), 0, start) + 1}, column {column + 1}"
        where = f"{self.origin}, {place}" if self.origin else place
        return kind(f"{where}: {message}\n  {shown}\n  {' ' * (column - hidden)}{marks}")

    def fail(
        self, node: exp.Expr, message: str, kind: type[Error] = InvalidArgumentError, word: str = ""
    ) -> NoReturn:
        """Points at `node`, or at the `word` that is nearest to it."""
        raise self.error(kind, message, *self._locate(node, word)) from None

    def unsupported(self, node: exp.Expr, word: str = "", advice: str = "") -> NoReturn:
        start, end = self._locate(node, word or node.key)
        message = f"{self.text[start : end + 1]} is not supported here{advice}"
        raise self.error(UnsupportedError, message, start, end)

    def allow_only(self, node: exp.Expr, *parts: str) -> None:
        """Refuses a node with any other part, which would otherwise be ignored."""
        for name, part in node.args.items():
            if part and name not in parts:
                first = part[0] if isinstance(part, list) else part
                self.unsupported(first if isinstance(first, exp.Expr) else node, name.rstrip("_s"))

    def parse(self, tokens: list[Token], into: type[exp.Expr] | None = None) -> exp.Expr:
        parser = _Parser(dialect=_DIALECT)
        try:
            nodes = (
                parser.parse_into(into, tokens, self.text)
                if into
                else parser.parse(tokens, self.text)
            )
        except ParseError as error:
            if isinstance(error.__cause__, RecursionError):
                raise error.__cause__ from None
            place = (error.errors[0]["line"], error.errors[0]["col"]) if error.errors else None
            token = next((t for t in tokens if (t.line, t.col) == place), tokens[-1])
        except (AttributeError, LookupError, TypeError, ValueError):  # sqlglot trips on some faults
            token = tokens[min(max(parser._index, 0), len(tokens) - 1)]
        else:
            if nodes and nodes[0] is not None:
                return nodes[0]
            token = tokens[0]
        message = f"syntax error at {self.text[token.start : token.end + 1][:_SHOWN_CHARACTERS]}"
        raise self.error(InvalidArgumentError, message, token.start, token.end)

    def _locate(self, node: exp.Expr, word: str) -> tuple[int, int]:
        """sqlglot knows the places of names, calls and literals only."""
        known: list[tuple[int, int]] = []
        around: exp.Expr | None = node
        while around is not None and not known:
            known = [(n.meta["start"], n.meta["end"]) for n in around.walk() if "start" in n.meta]
            around = around.parent
        start, end = min(known, default=(self.tokens[0].start, self.tokens[0].end))
        if isinstance(node, exp.Column | exp.Table) and not word and known:
            return start, max(part.meta.get("end", end) for part in node.parts or [node])
        named = [
            (token.start, token.end)
            for token in self.tokens
            if word and word.upper() in self.text[token.start : token.end + 1].upper()
            if token.token_type not in (TokenType.STRING, TokenType.IDENTIFIER)
        ]
        return min(named, key=lambda span: abs(span[0] - start), default=(start, end))


def unclosed_at(text: str) -> int | None:
    """Where a quote or a comment starts that the text does not end."""
    position = 0
    while match := re.compile(f"--|{_OPENING.pattern}").search(text, position):
        closed = _QUOTED.match(text, match.start())
        if closed is None:
            return match.start()
        position = closed.end()
    return None


def is_complete(text: str) -> bool:
    """Whether the text ends with a semicolon, or holds no statement."""
    return unclosed_at(text) is None and _QUOTED.sub(_blank_comment, text).strip()[-1:] in ";"


def _blank_comment(match: re.Match[str]) -> str:
    return " " if match[0][0] in "-/" else "x"


def split(text: str, origin: str = "") -> Iterator[Statement]:
    if len(text) > TEXT_CHARACTERS_MAX:
        raise UnsupportedError(
            f"{origin or 'the SQL'} has over {TEXT_CHARACTERS_MAX:,} characters; put its rows in a "
            "file, and insert from that"
        )
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    try:
        tokens = _Tokenizer(_DIALECT).tokenize(text)
    except TokenError as error:
        start = unclosed_at(text)
        message = "this is never closed" if start is not None else f"cannot read the SQL: {error}"
        at = start or 0
        raise Statement(text, [], origin).error(InvalidArgumentError, message, at, at) from None
    first = 0
    for end in [i for i, t in enumerate(tokens) if t.token_type == TokenType.SEMICOLON] + [
        len(tokens)
    ]:
        if end > first:
            yield Statement(text, tokens[first:end], origin)
        first = end + 1


def _masked(setting: re.Match[str]) -> str:
    """The same length of text, without its value if that may be a secret."""
    name, value = setting.groups()
    if not SECRET.search(name):
        return setting[0]
    return setting[0][: len(setting[0]) - len(value)] + re.sub(r"[^\n]", "*", value)
