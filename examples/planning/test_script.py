"""The skill's script by itself: its limits, and the shape of its answers."""

import json
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
UPDATE = {"revision": "update_tasks", "phase": 1, "reason": "drift", "tasks": ["New"]}


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "plan.md").write_text((HERE / "plan.md").read_text())
    return tmp_path / "plan.md"


@pytest.fixture
def revise(plan, capsys):
    main = runpy.run_path(str(HERE / "plugin/skills/revise/revise.py"))["main"]

    def run(action, subject, *flags):
        status = main([action, str(plan), subject if isinstance(subject, str) else json.dumps(subject), *flags])
        answer = json.loads(capsys.readouterr().out)
        assert status == (answer["status"] != "ok")
        return answer

    return run


@pytest.mark.parametrize(
    ("complexity", "tasks", "failures", "trigger"),
    [(8, 10, 1, None), (9, 1, 0, "complexity"), (1, 11, 0, "task_count"), (1, 1, 2, "test_failures")],
)
def test_each_trigger_starts_just_past_its_limit(revise, plan, complexity, tasks, failures, trigger):
    plan.write_text(f"## Phase 1: A\nComplexity: {complexity}\n" + "- [ ] x\n" * tasks)
    answer = revise("assess", 1, f"--failures={failures}")
    assert (answer.keys(), answer["trigger"]) == ({"status", "phase", "trigger", "revision"}, trigger)


def test_two_replans_of_a_phase_are_allowed_even_if_it_is_renumbered(revise, plan):
    assert revise("apply", UPDATE).keys() == {"status", "revision", "phase", "backup", "at"}
    assert "- [x] Add items\n- [ ] New\n" in plan.read_text()
    assert revise("apply", UPDATE | {"revision": "add_phase", "title": "First"})["status"] == "ok"
    assert revise("apply", UPDATE | {"phase": 2})["status"] == "refused"
    assert revise("apply", UPDATE | {"phase": 3, "revision": "expand_phase"})["status"] == "ok"


@pytest.mark.parametrize(
    "context",
    [
        "{",
        [],
        UPDATE | {"revision": "rewrite"},
        UPDATE | {"phase": 3},
        UPDATE | {"phase": "1"},
        UPDATE | {"tasks": "New"},
        UPDATE | {"tasks": ["x\n## Phase 9: Smuggled\n"]},
        UPDATE | {"revision": "add_phase", "title": "Empty", "tasks": []},
    ],
)
def test_a_bad_context_changes_nothing(revise, plan, context):
    answer = revise("apply", context)
    assert (answer.keys(), answer["status"]) == ({"status", "message"}, "error")
    assert plan.read_text() == (HERE / "plan.md").read_text()
    assert not plan.with_name(".planner").joinpath("checkpoint.json").exists()
