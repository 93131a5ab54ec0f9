"""Finds where a script's BEGIN … END block ends."""

from collections.abc import Sequence

from viewvault.sql.tokens import Token

# These follow an END that closes something other than a BEGIN.
_OTHER_BLOCKS = "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"
_BEFORE_STATEMENT = ";", ":", "THEN", "ELSE", "DO"


def block_end(tokens: Sequence[Token], start: int = 0) -> int | None:
    """Return the index after the END of the block that opens at `start`, if there is one.

    BEGIN, LOOP and REPEAT are legal names, so they count only where a statement can start.
    """
    words = [token.text.upper() for token in tokens] + [""]
    blocks = expressions = 0  # how many BEGINs and CASE expressions are open
    at_start = True
    for i in range(start, len(tokens)):
        word, following = words[i], words[i + 1]
        opens = at_start and word == "BEGIN" and following not in (";", "TRANSACTION")
        if opens:
            blocks += 1
        elif not blocks:
            return None
        elif words[i - 1] in (".", "@"):
            word = ""  # a field or a parameter, whatever it is called
        elif word == "CASE" and not at_start and words[i - 1] != "END":
            expressions += 1
        elif word == "END" and expressions:
            expressions -= 1
        elif word == "END" and following not in _OTHER_BLOCKS and not (blocks := blocks - 1):
            return i + 1
        is_loop = at_start and word in ("LOOP", "REPEAT")
        at_start = opens or is_loop or (word in _BEFORE_STATEMENT and not expressions)
    return None
