"""viewvault doctor"""

import functools
import textwrap
from dataclasses import asdict
from typing import Any, NoReturn

import click

from viewvault.cli import output
from viewvault.cli.options import Command, Settings, iam_option, shared_options
from viewvault.errors import Exit, InputError
from viewvault.setup.check import Check

_COLOURS = {"ok": "green", "missing": "red", "optional": "yellow", "unchecked": "cyan"}


def _reporting_bad_config(command: Command) -> Command:
    """To this command, a config that cannot be read is a finding like any other."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except InputError as error:
            rest = Check("all else", "unchecked", "It depends on the config.")
            _finish([Check("config", "missing", str(error)), rest], json=options["json"])

    return run


@click.command()
@click.option("--write", is_flag=True, help="Also require what apply and restore need.")
@iam_option
@_reporting_bad_config
@shared_options
def doctor(settings: Settings, write: bool) -> None:
    """Check the config, files, git set-up and permissions, and name each fix. Writes nothing.

    Exits 1 if something that is required is missing.

    \b
    Example:
      viewvault doctor --write
    """
    from viewvault.setup.doctor import examine

    try:
        project = settings.project
        config = Check("config", "ok", f"The project is {project}.")
    except InputError as error:
        project, config = None, Check("config", "missing", str(error))
    rest = examine(settings.directory, project, settings.selection(), iam=settings.iam, write=write)
    _finish([config, *rest], json=settings.json)


def _finish(checks: list[Check], *, json: bool) -> NoReturn:
    missing = sum(check.fails for check in checks)
    unchecked = sum(check.required and check.status == "unchecked" for check in checks)
    if json:
        counts = {"ok": not missing, "missing": missing, "unchecked": unchecked}
        output.print_json(counts | {"checks": list(map(asdict, checks))})
    else:
        for check in checks:
            word = "optional" if check.status == "missing" and not check.required else check.status
            text = f"{check.subject}: {check.detail}" + (check.fix and f"\nFix: {check.fix}")
            output.say(f"{word:10}{textwrap.indent(text, ' ' * 10).lstrip()}", _COLOURS[word])
        output.say(f"\nOf what is required: {missing} missing, {unchecked} unchecked.")
    output.finish([], code=Exit.FAILED if missing else Exit.DONE)
