"""Finds a script's statements and blocks. sqlfluff knows too little of the procedural language."""

from viewvault.sql.layout.atoms import Atom
from viewvault.sql.layout.model import LayoutError
from viewvault.sql.layout.syntax import MAX_NESTING, Node, Parser

# The first word of a control line, and the word that ends its condition if it has one.
_CONTROL = {
    **dict.fromkeys(("BEGIN", "LOOP", "REPEAT", "ELSE")),
    **dict.fromkeys(("IF", "ELSEIF", "WHEN", "EXCEPTION"), "THEN"),
    **dict.fromkeys(("WHILE", "FOR"), "DO"),
    "CASE": "WHEN",
    "UNTIL": "END",
    "END": ";",
}
_CLOSERS = {"ELSE", "ELSEIF", "WHEN", "EXCEPTION", "UNTIL", "END"}
_JUMPS = {"BREAK", "LEAVE", "CONTINUE", "ITERATE"}  # sqlfluff does not know their labels
_UNBALANCED = "its blocks do not open and close in pairs"


def parse_script(parser: Parser, atoms: list[Atom]) -> Node:
    """Return a block: a list of lines and of the blocks below them. A query is one line."""
    words = [atom.text.upper() for atom in atoms]
    count = len(atoms) - 1
    blocks: list[list[Node]] = [[]]
    first = 0
    while first < count:
        head = first + 2 if words[first + 1] == ":" and first + 2 < count else first  # a label
        word = words[head]
        if word not in _CONTROL or (word == "BEGIN" and words[head + 1] in ("TRANSACTION", ";")):
            stop = _find(words, first, ";")
            line = Node("Line", first, stop - 1, [])
            blocks[-1].append(line if word in _JUMPS else parser.statement(first, stop - 1))
            first = stop + 1
            continue
        if word in _CLOSERS:
            if len(blocks) == 1:
                raise LayoutError(_UNBALANCED)
            if lines := blocks.pop():
                blocks[-1].append(Node("Block", lines[0].first, first - 1, lines))
        line = _control_line(parser, words, first, head)
        blocks[-1].append(line)
        if word not in ("UNTIL", "END"):
            blocks.append([])
        if len(blocks) > MAX_NESTING:
            raise LayoutError(f"it nests more than {MAX_NESTING} deep")
        first = line.last + 1
    if len(blocks) > 1:
        raise LayoutError(_UNBALANCED)
    return Node("Block", 0, count - 1, blocks[0])


def _control_line(parser: Parser, words: list[str], first: int, head: int) -> Node:
    word = words[head]
    if not (ending := _CONTROL[word]):
        return Node("Line", first, head, [])
    stop = _find(words, head + 1, ending)
    has_condition = word not in ("END", "EXCEPTION") and stop > head + 1
    children = [parser.expression(head + 1, stop - 1)] if has_condition else []
    if word == "UNTIL":
        stop = _find(words, stop, ";")
    return Node("Line", first, min(stop - (word == "CASE"), len(words) - 2), children)


def _find(words: list[str], start: int, wanted: str) -> int:
    """Return where `wanted` next stands outside any CASE expression, or the statement ends."""
    depth = 0
    for i in range(start, len(words) - 1):
        if words[i] == ";" or (words[i] == wanted and not depth):
            return i
        depth += (words[i] == "CASE") - (words[i] == "END")
    return len(words) - 1
