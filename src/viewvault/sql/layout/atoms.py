"""Reads SQL as atoms: runs of tokens that no whitespace may part, such as `my-project.d.t`."""

import re
from typing import NamedTuple

from viewvault.sql.layout.model import LayoutError
from viewvault.sql.tokens import Token, line_of, tokenize

_NAME_PARTS = {"word", "quoted", "number"}
_BEFORE_TABLE = {
    *("FROM", "JOIN", "TABLE", "MODEL", "CONNECTION", "VIEW", "FUNCTION", "PROCEDURE", "SCHEMA"),
    *("INSERT", "INTO", "UPDATE", "DELETE", "MERGE", "USING", "CALL", "EXISTS", "CLONE", "COPY"),
}
_GENERIC_TYPES = {"ARRAY", "STRUCT", "RANGE"}
_LINE_END = re.compile(r"\r\n?|\n")


class Comment(NamedTuple):
    text: str
    line_ends: int  # between it and whatever came before

    @property
    def ends_line(self) -> bool:
        return self.line_ends > 0 or not self.text.startswith("/*") or "\n" in self.text


class Atom(NamedTuple):
    kind: str  # a token's kind, or "path", "parameter", "open_type", "close_type", "end"
    text: str
    comments: tuple[Comment, ...]  # those just before it
    after_blank: bool
    start: int

    @property
    def follows_line_end(self) -> bool:
        """Whether a comment leaves it no choice but to start a line."""
        return bool(self.comments) and any(comment.ends_line for comment in self.comments)


def read_atoms(sql: str) -> list[Atom]:
    """Return the atoms, then an empty one that holds the closing comments."""
    tokens = tokenize(sql)
    tokens += [Token("end", "", len(sql))] * 2  # so that looking ahead needs no bounds check
    atoms: list[Atom] = []
    comments: list[Comment] = []
    i = position = open_types = 0
    previous = ""
    while i < len(tokens) - 1:
        kind, text, start = tokens[i]
        line_ends = len(_LINE_END.findall(sql, position, start)) if start > position else 0
        stop = i + 1
        if kind == "unclosed":
            raise LayoutError(f"a quote or comment on line {line_of(sql, start)} is never closed")
        if kind == "comment":
            comments.append(Comment(_LINE_END.sub("\n", text), line_ends if i else 1))
        else:
            if kind in _NAME_PARTS and text.upper() != "END":  # as in `CASE … END.*`
                stop = _name_stop(tokens, i, previous in _BEFORE_TABLE)
                kind = "path" if stop > i + 1 else kind
            elif text == ".":
                kind, stop = "path", _path_stop(tokens, i)
            elif text in ("@", "@@") and tokens[stop].kind in _NAME_PARTS and _touch(tokens, stop):
                kind, stop = "parameter", _path_stop(tokens, stop + 1)
            elif text == "<" and previous in _GENERIC_TYPES:
                kind, open_types = "open_type", open_types + 1
            elif text == ">" and open_types:
                kind, open_types = "close_type", open_types - 1
            elif text == ">" == tokens[stop].text and _touch(tokens, stop):
                stop += 1
            if stop > i + 1:
                text = "".join(token.text for token in tokens[i:stop])
            atoms.append(Atom(kind, text, tuple(comments), line_ends > 1, start))
            comments.clear()
            previous = text.upper()
        i, position = stop, tokens[stop - 1].end
    return atoms


def _touch(tokens: list[Token], i: int) -> bool:
    return tokens[i - 1].end == tokens[i].start


def _path_stop(tokens: list[Token], i: int) -> int:
    """Return the index after any `.name` and `.*` steps that start at `i`."""
    while tokens[i].text == ".":
        step = tokens[i + 1]
        if step.kind not in _NAME_PARTS and step.text != "*":
            return i + 1
        i += 2
    return i


def _name_stop(tokens: list[Token], first: int, is_table: bool) -> int:
    """Return the index after the name that starts at `first`.

    `a-b` is a subtraction, unless it stands where a table does or starts like `a-b.c.d` or
    `a-b.c(`. A subtraction mistaken for a name merely keeps its spacing.
    """
    plain = longest = _path_stop(tokens, first + 1)
    if tokens[first].kind == "number":
        return plain
    while (
        tokens[longest].text in ("-", ":")
        and tokens[longest + 1].kind in _NAME_PARTS
        and _touch(tokens, longest)
        and _touch(tokens, longest + 1)
        and longest - first < 128  # longer than any name; keeps `a-a-a-…` linear
    ):
        tail = longest + 2
        longest = _path_stop(tokens, tail)
        steps = (longest - tail) // 2
        if steps > 1 or (steps == 1 and tokens[longest].text == "("):
            is_table = True
    if not is_table:
        longest = plain
    is_wildcard = (
        tokens[longest].text == "*"
        and _touch(tokens, longest)
        and (is_table or (longest > first + 1 and tokens[longest - 1].text.endswith("_")))
        and tokens[longest + 1].kind != "number"
        and not (_touch(tokens, longest + 1) and tokens[longest + 1].text not in ("", *",);"))
    )
    return longest + is_wildcard
