"""Follows views and routines down to the tables, whose timestamps alone say anything of data."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from viewvault.errors import InputError, ViewvaultError
from viewvault.sensors.files import Files
from viewvault.sensors.model import Address, Found, Kind, Reads, Sensor

if TYPE_CHECKING:
    from viewvault.sensors.live import Live


class NoSourcesError(InputError):
    """The SQL was understood, and leaves nothing to wait for."""


class Follower:
    """Asks the files first, and BigQuery only for what they lack. Each name is looked up once."""

    def __init__(
        self, directory: Path | None, project: str, pattern: str | None, *, online: bool
    ) -> None:
        self.project, self.online = project, online
        self.files = Files(directory, project) if directory else None
        self._found: dict[Address, Found | ViewvaultError] = {}
        try:
            self._pattern = re.compile(pattern or "")
        except re.error as error:
            raise InputError(
                f"The pattern {pattern!r} is not a regular expression: {error}. "
                r"Write one like 'raw\..*'."
            ) from None

    def sensor(self, subject: str, reads: Reads) -> Sensor:
        ends, unchecked, written = self._walk(reads)
        wanted = [end for end in ends if self._wants(end.address)]
        sources, notes = {}, []
        for end in wanted:
            address = end.address
            if address in written:
                notes.append(f"{address} is not a source, since the SQL itself writes it.")
            elif address.is_routine:
                unchecked.add(f"{address}(), whose body was not found")
            elif end.kind is Kind.EXTERNAL:
                unchecked.add(f"{address}, an external table")
            elif end.kind is Kind.FOREIGN_VIEW:
                raise InputError(
                    f"{subject}: {address} is a view whose SQL could not be read. Let viewvault "
                    "read it from BigQuery (--project, without --offline), or narrow --pattern."
                )
            else:
                sources[address] = end.location and end.location.lower()
                notes += _doubts(end)
        if not sources:
            raise NoSourcesError(f"{subject}: {self._why_none(ends, wanted, unchecked)}")
        return Sensor(subject, sources, sorted(unchecked), notes)

    def find(self, addresses: set[Address]) -> list[Found]:
        lacking = {}
        for address in sorted(addresses):
            if address not in self._found:
                found = self.files.find(address) if self.files else Found(address, Kind.UNKNOWN)
                if self.online and found.kind in (Kind.UNKNOWN, Kind.FOREIGN_VIEW):
                    lacking[address] = found
                else:
                    self._found[address] = found
        for address, reply in self._live.find(lacking).items() if lacking else ():
            denied = isinstance(reply, Found) and reply.kind is Kind.UNKNOWN
            self._found[address] = lacking[address] if denied else reply
        return [_unless_error(self._found[address]) for address in sorted(addresses)]

    def _walk(self, reads: Reads) -> tuple[list[Found], set[str], set[Address]]:
        """A level at a time, so that BigQuery is asked side by side."""
        ends: dict[Address, Found] = {}
        seen, unchecked, written = set[Address](), set[str](), set[Address]()
        level = [reads]
        while level:
            unchecked.update(*(one.unchecked for one in level))
            written.update(*(one.targets for one in level))
            new = set[Address]().union(*(one.sources for one in level)) - seen
            seen |= new
            ends |= {address: Found(address, Kind.TABLE) for address in new & written}
            found = self.find(new - written)
            ends |= {one.address: one for one in found if one.kind is not Kind.DEFINITION}
            level = [one.reads for one in found if one.kind is Kind.DEFINITION]
        return [ends[address] for address in sorted(ends)], unchecked, written

    def _wants(self, address: Address) -> bool:
        # With its project and without, so that patterns of three parts and of two both work.
        short = f"{address.dataset}.{address.id}"
        forms = short, f"{address.project}.{short}"
        return address.is_routine or any(map(self._pattern.search, forms))

    def _why_none(self, ends: list[Found], wanted: list[Found], unchecked: set[str]) -> str:
        if dropped := [str(end.address) for end in ends if end not in wanted]:
            pattern = self._pattern.pattern
            return f"the pattern {pattern!r} leaves no source. Widen it: {', '.join(dropped)}."
        but = f" Nothing tells the age of {'; '.join(sorted(unchecked))}." if unchecked else ""
        return f"it has no source table, so there is nothing to wait for.{but} Give SQL that has."

    @cached_property
    def _live(self) -> "Live":
        from viewvault.sensors.live import Live  # Google's client is slow to import

        return Live(self.project)


def _unless_error(reply: Found | ViewvaultError) -> Found:
    if isinstance(reply, ViewvaultError):
        raise reply
    return reply


def _doubts(found: Found) -> list[str]:
    if found.kind is Kind.MISSING:
        return [f"{found.address} does not exist, and is not fresh until it does."]
    if found.kind is Kind.UNKNOWN and not found.address.is_wildcard:
        return [
            f"{found.address} is taken for a table, as neither the files nor BigQuery told its "
            "type. If it is a view or an external table, it will never be fresh."
        ]
    return []
