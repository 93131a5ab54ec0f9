"""Has sqlfluff's Rust parser find the structure of a list of atoms.

The parser sees a skeleton with no comments, literals or quoted names, so nothing in them can
steer it. Only its match result is read: importing sqlfluff's Python half takes longer than
formatting a typical run's views.
"""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from viewvault.sql.layout.atoms import Atom
from viewvault.sql.layout.model import Form, LayoutError
from viewvault.sql.tokens import line_of

if TYPE_CHECKING:
    from sqlfluffrs import RsLexer, RsMatchResult

MAX_NESTING = 100
# Counting steps rather than seconds gives the same answer on every machine.
_STEPS_PER_ATOM = 400
_SPARE_STEPS = 200_000
_WRAPPERS: dict[Form, tuple[str, str]] = {
    "query": ("", ""),
    "expression": ("SELECT(", ")"),
    "script": ("CREATE PROCEDURE p()", ""),
}
_STAND_INS = {"string": "''", "number": "1", "quoted": "x", "parameter": "@p"}


class Node(NamedTuple):
    kind: str  # sqlfluff's class name, less "Segment"; for a lone token, its type
    first: int  # indexes of atoms, inclusive
    last: int
    children: list["Node"]


def parse(sql: str, atoms: list[Atom], form: Form) -> Node:
    from sqlfluffrs import RsParseError, RsParser

    _check_nesting(atoms)
    count = len(atoms) - 1
    prefix, suffix = _WRAPPERS[form]
    shown = [(-1, word) for word in prefix.split()]
    shown += _skeleton(atoms)
    shown += [(count, word) for word in suffix.split()]
    tokens = _lexer()._lex(" ".join(text for _, text in shown))[0][:-1]
    spaces = [token.raw == " " for token in tokens]
    # A match may begin or end on a space, which belongs to neither neighbour.
    words = list(accumulate(spaces))
    firsts = [shown[word][0] for word in words]
    lasts = [shown[word - space][0] for word, space in zip(words, spaces, strict=True)]

    def unparsable(token: int) -> LayoutError:
        atom = atoms[max(firsts[min(token, len(firsts) - 1)], 0)]
        line = line_of(sql, atom.start)
        return LayoutError(f"sqlfluff cannot parse it from line {line}, at {atom.text[:30]!r}")

    steps = _SPARE_STEPS + _STEPS_PER_ATOM * count
    parser = RsParser("bigquery", max_parser_iterations=steps, parser_warn_threshold=steps + 1)
    try:
        whole = parser.parse_match_result_from_tokens(tokens)
    except RsParseError as error:
        if "iteration" in str(error):
            raise LayoutError("it is too complex for sqlfluff to parse") from error
        raise unparsable(getattr(error, "pos", 0)) from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported
            raise
        raise LayoutError("sqlfluff's parser failed on it") from error
    if whole.matched_slice[1] < len(tokens):
        raise unparsable(whole.matched_slice[1])

    root = Node("Root", 0, count - 1, [])
    todo: list[tuple[RsMatchResult, Node]] = [(whole, root)]
    while todo:
        match, parent = todo.pop()
        start, stop = match.matched_slice
        if start == stop:
            continue
        first, last, name = firsts[start], lasts[stop - 1], match.matched_class
        if name == "UnparsableSegment":
            raise unparsable(start)
        if name and 0 <= first <= last < count:  # else a mere sequence, or the wrapper
            kind = name.removesuffix("Segment")
            if stop - start == 1 and (types := match.instance_types):
                kind = types[0]
            node = Node(kind, first, last, [])
            parent.children.append(node)
            if first == last:
                continue
            parent = node
        todo += [(child, parent) for child in reversed(match.child_matches)]
    return root


@cache
def _lexer() -> "RsLexer":
    from sqlfluffrs import RsLexer

    return RsLexer(dialect="bigquery")


def _check_nesting(atoms: list[Atom]) -> None:
    depth = 0
    for atom in atoms:
        if atom.text in ("(", "[") or atom.kind == "open_type":
            depth += 1
            if depth > MAX_NESTING:
                raise LayoutError(f"its brackets nest more than {MAX_NESTING} deep")
        elif atom.text in (")", "]") or atom.kind == "close_type":
            depth -= 1


def _skeleton(atoms: list[Atom]) -> Iterator[tuple[int, str]]:
    """Yield the index of each atom that the parser should see, and what it sees instead."""
    for i, (kind, text, *_) in enumerate(atoms[:-1]):
        if text == ".*":
            yield i, ",*"  # sqlfluff takes EXCEPT after a star, but not `.*` after any expression
        elif _is_continuation(atoms, i):
            continue
        elif kind == "path":
            yield i, "*" if text.endswith(".*") else "x"
        elif kind == "word" and text[0].isdigit():
            yield i, "1"  # hexadecimal
        elif kind == "word" and not text.isascii():
            yield i, "x"
        else:
            yield i, _STAND_INS.get(kind, text)


def _is_continuation(atoms: list[Atom], i: int) -> bool:
    """Whether the atom only extends the operand before it, in a way that sqlfluff may not know."""
    atom, before = atoms[i], atoms[i - 1]
    if atom.kind == "string":
        return before.kind == "string"
    if atom.kind == "path" and atom.text.startswith("."):
        return i > 0
    return atom.kind in ("word", "quoted", "path") and (
        (before.kind == "path" and before.text.endswith("."))
        or (before.text.upper() in ("TABLE", "MODEL") and atoms[i - 2].text in ("(", ",", "=>"))
    )
