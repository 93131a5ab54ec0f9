"""The command line: parse, call, print. Each command imports its own code, so --help is quick."""

from typing import Any

import click

from viewvault.cli import (
    apply,
    backup,
    catalog,
    demo,
    doctor,
    export,
    fmt,
    init,
    lineage,
    load_drive,
    output,
    push,
    review,
    sensor,
)
from viewvault.errors import ViewvaultError


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        from viewvault.cores import collect_seldom

        collect_seldom()
        try:
            with output.session():
                try:
                    return super().invoke(ctx)
                except ViewvaultError as error:
                    output.finish([error])
        except KeyboardInterrupt:
            output.stop_now()


@click.group("viewvault", cls=_Main, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="viewvault")
def main() -> None:
    """Keep a BigQuery project's views in git, both ways.

    \b
    Example:
      viewvault export --project my-project --commit
    """


for _command in (
    export.export,
    apply.plan,
    apply.apply,
    apply.restore,
    review.review,
    fmt.fmt,
    backup.backup,
    catalog.catalog,
    lineage.lineage,
    sensor.sensor,
    load_drive.load_drive,
    push.push,
    push.merge,
    init.init,
    doctor.doctor,
    demo.demo,
):
    main.add_command(_command)
