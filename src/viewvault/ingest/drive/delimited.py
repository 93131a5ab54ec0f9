"""CSV as spreadsheets save it: finds the delimiter and the header, and checks each row's shape."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from viewvault.ingest.drive.feeds import Feed
from viewvault.ingest.drive.lines import MAX_ROW, BadLine

Row = tuple[int, list[str]]  # with the line that it starts on

_DELIMITERS = ",;\t|"
_HEAD_LINES, _HEAD_CHARACTERS = 120, 10_000
_VALUE = re.compile(r"[+-]?\d[\d.,:/ -]*")
_TOTAL = re.compile(r"(?i)\s*(grand |sub)?(totals?|sum)( \(.*\))?\s*:?\s*")
_NOTES_UNDER_A_TOTAL = 10


class Delimited:
    def __init__(self, lines: Iterator[str], feed: Feed, known: Callable[[str], bool] | None):
        """`known` says whether a name is one of the feed's columns, if it has any yet."""
        self._feed, self._known = feed, known
        head = list(_head(lines))
        declared = re.fullmatch(r'(?i)"?sep=(.)"?\s*', head[0]) if head else None
        if declared:  # Excel's own note of the delimiter
            head[0] = "\n"
        given = feed.delimiter or (declared and declared[1])
        self.delimiter, line = self._locate(head, given or _DELIMITERS)
        # A header that is spaced out shows that the spaces around values are layout too.
        cells = head[line - 1].split(self.delimiter)[1:]
        self._padded = bool(cells) and all(cell.startswith(" ") for cell in cells)
        self._rows = self._parse(chain(head[line - 1 :], lines), line)
        self.line, self._header = next(self._rows, (line, []))
        self.names = tuple(name.strip() for name in _filled(self._header))

    def __iter__(self) -> Iterator[Row]:
        """Each row has one cell for each of `names`."""
        header, width = self._header, len(self._header)
        named = [index for index, name in enumerate(header) if name.strip()]
        first_lines: dict[bool, int] = {}  # of a row with spare cells, and of one without
        for line, cells in self._without_footer():
            if width > 1 and cells[0].lstrip("\ufeff") == header[0] and cells[1:] == header[1:]:
                continue  # files joined end to end
            fits = len(cells) == width == len(named)
            yield line, cells if fits else self._fit(line, cells, named)
            first_lines.setdefault(len(cells) > width, line)
        if len(first_lines) > 1:
            raise BadLine(
                first_lines[True],
                f"it has more cells than the header and line {first_lines[False]}, so its values "
                f"may have shifted. Quote those that hold {self.delimiter!r}, or end it sooner.",
            )

    def _fit(self, line: int, cells: list[str], named: list[int]) -> list[str]:
        if len(cells) <= named[-1] and not self._feed.allow_jagged_rows:
            raise BadLine(
                line,
                f"{self.delimiter.join(cells)[:60]!r} has {len(cells)} of {named[-1] + 1} cells. "
                "Complete it, or set `allow_jagged_rows: true`; for a note under the table, "
                "set `footer_rows`.",
            )
        rest = dict(enumerate(cells))
        kept = [rest.pop(index, "") for index in named]
        if stray := _filled(rest.values()):
            raise BadLine(
                line,
                f"{stray[0][:60]!r} is under no column name of line {self.line}. Name its column, "
                f"quote values that hold {self.delimiter!r}, or set `header_row` or `delimiter`.",
            )
        return kept

    def _without_footer(self) -> Iterator[Row]:
        footer, held = self._feed.footer_rows, deque[Row]()
        last = deque[Row](maxlen=_NOTES_UNDER_A_TOTAL + 1)
        for row in self._rows:
            held.append(row)
            if len(held) > (footer or 0):
                last.append(kept := held.popleft())
                yield kept
        for count, (line, cells) in enumerate(reversed(last) if footer != 0 else (), 1):
            label, *others = _filled(cells)
            if _TOTAL.fullmatch(label):
                raise BadLine(
                    line,
                    f"the row {label!r} may be a sum of the others. Set `footer_rows` to "
                    f"{count + (footer or 0)} to leave it out, or to 0 to load it.",
                )
            if others or len(cells) == len(self._header) == 1:  # not a note
                break

    def _parse(self, lines: Iterable[str], first: int) -> Iterator[Row]:
        csv.field_size_limit(max(MAX_ROW, csv.field_size_limit()))
        padded, line, size = self._padded, first, 0

        def measured() -> Iterator[str]:
            nonlocal size
            for text in lines:
                if (size := size + len(text)) > MAX_ROW:
                    raise BadLine(
                        line,
                        f"the row is over {MAX_ROW:,} characters. Close its quote, or split it.",
                    )
                yield text

        reader = csv.reader(
            measured(), delimiter=self.delimiter, skipinitialspace=padded, strict=True
        )
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, list(map(str.strip, cells)) if padded else cells
                line, size = first + reader.line_num, 0
        except csv.Error as error:
            raise BadLine(
                line,
                f"a quoted value does not end where it should ({error}). "
                'Close its quote, and write each " inside it as "".',
            ) from None

    def _locate(self, head: list[str], delimiters: str) -> tuple[str, int]:
        """Return the delimiter and the header's line. Only known names prove a title a title."""
        given = self._feed.header_row
        lines = [n for n, text in enumerate(head, 1) if text.strip(f'{_DELIMITERS}"\n \xa0')]
        if not lines or (given and given not in lines):
            raise BadLine(given or 1, "there is no header. Add one, or correct `header_row`.")

        def cells(line: int, delimiter: str) -> list[str]:
            text = head[line - 1][:_HEAD_CHARACTERS]
            return _filled(next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)))

        def matches(line: int, delimiter: str) -> int:
            return sum(map(self._known, cells(line, delimiter))) if self._known else 0

        line = given or max(lines, key=lambda n: max(matches(n, each) for each in delimiters))
        scores = {each: (matches(line, each), len(cells(line, each))) for each in delimiters}
        delimiter, *rivals = (each for each in scores if scores[each] == max(scores.values()))
        names, shown = cells(line, delimiter), repr(head[line - 1].strip()[:60])
        if rivals and len(names) > 1:
            raise BadLine(
                line, f"{shown} could be split at {delimiter!r} or {rivals[0]!r}. Set `delimiter`."
            )
        if self._known and not matches(line, delimiter):
            raise BadLine(
                line,
                f"{shown} names none of the feed's columns. Add the header, correct `header_row` "
                "or `delimiter`, or add one of the new names to `schema`.",
            )
        if given:
            return delimiter, line
        if self._known:
            doubtful = any(len(cells(n, delimiter)) >= len(names) for n in lines if n < line)
        else:
            splits = delimiters if len(names) == 1 else delimiter
            widest = max(len(cells(n, each)) for n in lines[:5] for each in splits)
            is_cut = len(head[line - 1]) > _HEAD_CHARACTERS  # so `names` are only its first
            doubtful = (widest > len(names) and not is_cut) or any(
                _VALUE.fullmatch(name) for name in names
            )
        if doubtful:
            raise BadLine(
                lines[0],
                f"{head[lines[0] - 1].strip()[:60]!r} may not be the header. Name every column, "
                "and set `header_row` to the line that names them.",
            )
        return delimiter, line


def _head(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for text in islice(lines, _HEAD_LINES):
        yield text
        if (size := size + len(text)) > MAX_ROW:
            return


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]
