import json

from support.common import run_cli


def test_the_models_command_lists_what_is_shipped():
    entries = [json.loads(line) for line in run_cli("models", "--json").stdout.splitlines()]
    listed = {(entry["name"], entry["task"]) for entry in entries}
    assert {("default", "completion"), ("ms_pcn", "completion"), ("meshnet", "suction")} <= listed
    assert "capsules decoder" in run_cli("models").stdout
