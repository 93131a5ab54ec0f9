"""The example workflows under act, with the real action."""

import json
import os

import yaml

from tests.backup.estate import FILES
from tests.backup.strict import estate_fixture  # noqa: F401
from tests.fakes.runner import ROOT, USES, Runner
from tests.site import git


def run_example(estate, folder, name, inputs, *more_steps):
    workflow = yaml.safe_load((ROOT / "examples/workflows" / name).read_text())
    (job,) = workflow["jobs"].values()
    (checkout := folder / "checkout").mkdir(parents=True)
    git(checkout, "init")
    git(checkout, "commit", "--allow-empty", "--message=Start")
    runner = Runner(folder)
    runner.stand_in(job["steps"][1]["uses"])
    for step in job["steps"][2:]:
        step["uses"] = USES
    job["steps"] += more_steps
    job["env"] = {f"{s}_EMULATOR_HOST": estate.server.url for s in ("BIGQUERY", "STORAGE")}
    # YAML reads `on` as True.
    text = yaml.safe_dump({"on": workflow[True], "jobs": workflow["jobs"]})
    (folder / "workflow.yml").write_text(text)
    (folder / "event.json").write_text(json.dumps({"inputs": inputs}))
    variables = f"--var=GCP_PROJECT={estate.project}", f"--var=BACKUP_TARGET={FILES}"
    event = "workflow_dispatch", f"--eventpath={folder / 'event.json'}"
    return runner.run(folder / "workflow.yml", checkout, *event, *variables)


def test_the_scheduled_backup_gives_its_outputs(estate, tmp_path):
    outputs = "${{ steps.create.outputs.backup }} ${{ steps.create.outputs.tables }}"
    step = {"run": f'echo "{outputs}" > {tmp_path / "outputs"}'}
    result = run_example(estate, tmp_path, "backup-tables.yml", {}, step)
    assert result.returncode == 0, result.stdout
    (backup,) = estate.listed()
    assert (tmp_path / "outputs").read_text() == f"{backup} 3\n"


def test_what_is_typed_into_the_restore_form_is_never_an_option(estate, tmp_path):
    inputs = {"backup": estate.create(), "tables": "orders", "to": "back", "replace": False}
    result = run_example(estate, tmp_path / "good", "restore-tables.yml", inputs)
    assert estate.ids("back") == ["orders"], result.stdout
    inputs["tables"] = "orders --replace $(id)"
    result = run_example(estate, tmp_path / "bad", "restore-tables.yml", inputs)
    assert result.returncode != 0 and "matches '--replace'" in result.stdout


def test_each_command_writes_a_summary_and_names_the_backup(estate, tmp_path):
    summary, outputs = tmp_path / "summary", tmp_path / "outputs"
    os.environ.update(
        GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(summary), GITHUB_OUTPUT=str(outputs)
    )
    backup = estate.create()
    for command in "list", "verify", "restore --to back", "prune":
        summary.write_text("")
        outputs.write_text("")
        estate.backup(*command.split(), FILES)
        assert backup in summary.read_text().replace("\\", "")
        assert ("false" if command == "prune" else backup) in outputs.read_text()
