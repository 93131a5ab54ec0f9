import io
import json
import re
import sys
from contextlib import redirect_stdout
from unittest import mock

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from viewvault.services import actions

PIECES = st.lists(st.text(":#[ \t\r\n\u00a0x", max_size=6))


@pytest.fixture
def runner(monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    return tmp_path


def commands(log):
    """Return the lines that the runner would obey."""
    lines = re.split(r"[\r\n]", log)
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def printed(pieces):
    with (
        mock.patch.dict("os.environ", GITHUB_ACTIONS="true"),
        redirect_stdout(io.StringIO()) as log,
        actions.commands_stopped(),
    ):
        sys.stdout.writelines(pieces)
    return log.getvalue()


def test_nothing_happens_off_a_runner(runner, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_ACTIONS")
    actions.set_outputs({"changed": True})
    actions.add_summary("Hello")
    actions.annotate("error", "Hello")
    with actions.commands_stopped():
        print("::error::text")
    assert not list(runner.glob("[os]u*"))
    assert capsys.readouterr() == ("::error::text\n", "")


def test_a_value_cannot_set_another_output(runner):
    actions.set_outputs({"changed": False, "added": 0, "commit": None, "text": "a\nEOF\nb=c"})
    found = re.findall(r"(?s)(\w+)<<(\w+)\n(.*?)\n\2\n", (runner / "output").read_text())
    outputs = {name: value for name, _, value in found}
    assert outputs == {"changed": "false", "added": "0", "commit": "", "text": "a\nEOF\nb=c"}


def test_the_summary_stays_under_the_limit(runner):
    for text in "# Title", "- `é`\n" * 200_000, "More " * 100:
        actions.add_summary(text)
    summary = (runner / "summary").read_bytes()
    assert 1_000_000 < len(summary) < 1024 * 1024
    assert summary.decode().startswith("# Title\n- `é`\n")
    assert summary.decode().endswith("`é`\n\n… cut to fit GitHub's limit. The log has the rest.\n")


def test_annotations_are_the_only_commands_that_get_through(runner, capsys):
    with actions.commands_stopped():
        click.echo("  ::add-mask::a")
        click.echo("-- ##[error]b", err=True)
        Console(stderr=True).print("::warning::c", end="")
        actions.annotate("error", "100%\n::notice::d", "a,b:c.sql", 3)
        actions.annotate("notice", "plain")
    out, err = capsys.readouterr()
    assert (out, commands(out)) == ("  :\\u003aadd-mask::a\n", [])
    assert commands(err) == [
        "::error file=a%2Cb%3Ac.sql,line=3::100%25%0A::notice::d",
        "::notice::plain",
    ]


@given(PIECES)
def test_no_way_of_splitting_the_text_makes_a_command(pieces):
    log, text = printed(pieces), "".join(pieces)
    assert commands(log) == []
    assert log.replace("\\u003a", ":").replace("\\u005b", "[") == text
    assert commands(text) or log == text


@given(PIECES)
def test_json_keeps_its_meaning(pieces):
    value = {"sql": "".join(pieces), "more": ["::a", "##[b]", "\\##["]}
    assert json.loads(printed([json.dumps(value, indent=2)])) == value
