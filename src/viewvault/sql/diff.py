"""A line diff of two SQL texts in which layout does not count."""

from difflib import SequenceMatcher, unified_diff
from itertools import pairwise, takewhile
from operator import eq

from viewvault.sql.tokens import Token, tokenize

# Matching is quadratic at worst. A longer changed stretch is shown as replaced whole.
_MAX_MATCHED_TOKENS = 20_000
_MAX_NEW_PAIRS = 5_000  # of neighbouring lines, which bounds the number of matches to look for


def diff(old: str, new: str, *, layout_of_new: bool = True) -> list[str]:
    """Return unified hunks, with both sides in the layout of one of them."""
    if layout_of_new:
        old = _laid_out_like(old, new)
    else:
        new = _laid_out_like(new, old)
    return text_diff(old, new)


def text_diff(old: str, new: str) -> list[str]:
    before, after = (text.split("\n") if text else [] for text in (old, new))
    if before and len(set(pairwise(after)) - set(pairwise(before))) > _MAX_NEW_PAIRS:
        heading = f"@@ -1,{len(before)} +1,{len(after)} @@"
        return [heading, *(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    return list(unified_diff(before, after, lineterm=""))[2:]


def _laid_out_like(sql: str, model: str) -> str:
    ours, theirs = tokenize(sql), tokenize(model)
    gaps, their_gaps = _gaps(sql, ours), _gaps(model, theirs)
    for i, j, size in _matches([t.text for t in ours], [t.text for t in theirs]):
        # One more than the match: what replaces a token starts where that token did.
        size = min(size + 1, len(ours) - i, len(theirs) - j)
        gaps[i : i + size] = their_gaps[j : j + size]
    own_gaps = _gaps(sql, ours)
    for i in range(1, len(ours)):
        before, token = ours[i - 1], ours[i]
        swallowed = before.is_line_comment and "\n" not in gaps[i]
        if swallowed or (not gaps[i] and "symbol" not in (before.kind, token.kind)):
            gaps[i] = own_gaps[i]
    return "".join(gap + token.text for gap, token in zip(gaps, ours, strict=True))


def _gaps(sql: str, tokens: list[Token]) -> list[str]:
    ends = [0, *(token.end for token in tokens)]
    return [sql[end : token.start] for end, token in zip(ends, tokens, strict=False)]


def _matches(ours: list[str], theirs: list[str]) -> list[tuple[int, int, int]]:
    head = _common_start(ours, theirs)
    tail = _common_start(ours[head:][::-1], theirs[head:][::-1])
    a, b = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    is_short = len(a) + len(b) < _MAX_MATCHED_TOKENS
    middle = SequenceMatcher(None, a, b).get_matching_blocks() if is_short else []
    shifted = [(head + i, head + j, size) for i, j, size in middle if size]
    return [(0, 0, head), *shifted, (len(ours) - tail, len(theirs) - tail, tail)]


def _common_start(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))
