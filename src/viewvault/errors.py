"""Every failure that a user should read about, and the exit code it carries."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    NO = 3
    REFUSED = 4


class ViewvaultError(Exception):
    """The work failed. The message names the thing, the cause and the remedy."""

    exit_code = Exit.FAILED


class InputError(ViewvaultError):
    """Bad usage, configuration or input file."""

    exit_code = Exit.BAD_INPUT


class RefusedError(ViewvaultError):
    """Going on could lose something."""

    exit_code = Exit.REFUSED


def failed_to(work: str, error: ViewvaultError) -> ViewvaultError:
    """Say which part of a larger job failed. A refusal stays one."""
    kind = RefusedError if isinstance(error, RefusedError) else ViewvaultError
    return kind(f"Could not {work}: {error}")


def distinct(errors: Iterable[ViewvaultError]) -> list[ViewvaultError]:
    """One cause may be met many times, and is told once."""
    return list({str(error): error for error in errors}.values())
