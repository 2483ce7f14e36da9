"""Assesses and revises a Markdown plan whose phases start with `## Phase N: Title`. It answers in JSON."""

import argparse
import json
import re
import shutil
import sys
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

MAX_COMPLEXITY, MAX_TASKS, MAX_FAILURES, MAX_REPLANS = 8, 10, 2, 2
NEEDS = {
    "expand_phase": ["tasks"],
    "split_phase": ["title"],
    "add_phase": ["title", "tasks"],
    "update_tasks": ["tasks"],
}
OPEN = "- [ ] "


class Problem(Exception):
    status = "error"


class Refusal(Problem):
    status = "refused"


@dataclass
class Phase:
    title: str
    lines: list[str]

    @property
    def tasks(self) -> list[str]:
        return [line for line in self.lines if line.startswith("- [")]

    @property
    def complexity(self) -> int:
        return max((int(line.split()[1]) for line in self.lines if re.fullmatch(r"Complexity: \d+", line)), default=0)


def read_plan(path: Path) -> tuple[str, list[Phase]]:
    preface, *rest = re.split(r"^## Phase \d+: (.*)\n", path.read_text(), flags=re.MULTILINE)
    return preface, [Phase(rest[at], rest[at + 1].strip().splitlines()) for at in range(0, len(rest), 2)]


def write_plan(path: Path, preface: str, phases: list[Phase]) -> None:
    sections = ("\n".join([f"## Phase {n}: {phase.title}", *phase.lines, ""]) for n, phase in enumerate(phases, 1))
    path.write_text(preface + "\n".join(sections))


def phase_at(phases: list[Phase], number: object) -> Phase:
    if type(number) is not int or not 1 <= number <= len(phases):
        raise Problem(f"phase must be a number from 1 to {len(phases)}")
    return phases[number - 1]


def assess(plan: Path, number: int, failures: int, drift: str) -> dict[str, object]:
    phase = phase_at(read_plan(plan)[1], number)
    triggers = (
        (failures >= MAX_FAILURES, "test_failures", "add_phase"),
        (bool(drift), "scope_drift", "update_tasks"),
        (phase.complexity > MAX_COMPLEXITY, "complexity", "expand_phase"),
        (len(phase.tasks) > MAX_TASKS, "task_count", "split_phase"),
    )
    trigger, revision = next(((name, revision) for fired, name, revision in triggers if fired), (None, None))
    return {"status": "ok", "phase": number, "trigger": trigger, "revision": revision}


def read_context(text: str) -> dict:
    try:
        context = json.loads(text)
    except ValueError:
        raise Problem("the context is not JSON") from None
    if not isinstance(context, dict) or context.get("revision") not in list(NEEDS):
        raise Problem(f"revision must be one of {', '.join(NEEDS)}")
    for key in ("reason", *NEEDS[context["revision"]]):
        if not isinstance(context.get(key), list if key == "tasks" else str):
            raise Problem(f"the context needs {key}")
    return context


def revise(plan: Path, context: dict) -> None:
    preface, phases = read_plan(plan)
    index = context["phase"] - 1
    phase, tasks = phases[index], [f"{OPEN}{task}" for task in context.get("tasks", ())]
    if context["revision"] == "add_phase":
        phases.insert(index, Phase(context["title"], tasks))
    elif context["revision"] == "split_phase":
        half = phase.lines.index(phase.tasks[len(phase.tasks) // 2]) if phase.tasks else 0
        phases[index : index + 1] = [
            Phase(phase.title, phase.lines[:half]),
            Phase(context["title"], phase.lines[half:]),
        ]
    elif context["revision"] == "expand_phase":
        kept = [line for line in phase.lines if not line.startswith("Complexity:")]
        phase.lines = [*kept, "", "Steps:", *(f"  {task}" for task in tasks)]
    else:
        phase.lines = [line for line in phase.lines if not line.startswith(OPEN)] + tasks
    write_plan(plan, preface, phases)
    # Read back, since a title or a task can itself look like a heading.
    written = read_plan(plan)[1]
    if len(written) != len(phases) or not all(one.tasks for one in written):
        raise Problem("the revision would leave a phase without tasks, so the plan was restored")


def apply(plan: Path, text: str) -> dict[str, object]:
    context = read_context(text)
    title = phase_at(read_plan(plan)[1], context.get("phase")).title
    folder = plan.parent / ".planner"
    saved = folder / "checkpoint.json"
    checkpoint = json.loads(saved.read_text()) if saved.exists() else {"replans": 0, "by_phase": {}, "history": []}
    # By title, because a revision can renumber the phases.
    count = checkpoint["by_phase"].get(title, 0)
    if count >= MAX_REPLANS:
        raise Refusal(f"{title} was already replanned {count} times, so a person must decide")
    folder.mkdir(exist_ok=True)
    backup = shutil.copy(plan, folder / f"plan.{checkpoint['replans'] + 1}.bak")
    try:
        revise(plan, context)
    except BaseException:
        shutil.copy(backup, plan)
        raise
    checkpoint["replans"] += 1
    checkpoint["by_phase"][title] = count + 1
    checkpoint["history"].append(
        {"revision": context["revision"], "phase": title, "reason": context["reason"], "at": now()}
    )
    saved.write_text(json.dumps(checkpoint, indent=2))
    return {"status": "ok", "revision": context["revision"], "phase": title, "backup": str(backup), "at": now()}


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")  # noqa: UP017  # python3 may be 3.9


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["assess", "apply"])
    parser.add_argument("plan", type=Path)
    parser.add_argument("subject", help="a phase's number, or a context")
    parser.add_argument("--failures", type=int, default=0)
    parser.add_argument("--drift", default="")
    given = parser.parse_args(argv)
    try:
        if given.action == "assess":
            answer = assess(given.plan, int(given.subject), given.failures, given.drift)
        else:
            answer = apply(given.plan, given.subject)
    except (Problem, OSError, ValueError) as error:
        answer = {"status": getattr(error, "status", "error"), "message": str(error)}
    if given.action == "apply" and given.plan.exists():
        (given.plan.parent / ".planner").mkdir(exist_ok=True)
        with (given.plan.parent / ".planner/log").open("a") as log:
            print(now(), answer["status"], answer.get("revision") or answer["message"], file=log)
    print(json.dumps(answer))
    return int(answer["status"] != "ok")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
