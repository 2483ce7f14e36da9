"""Evidence from trajectories, for the spec of a skill or an agent."""

from collections.abc import Mapping

from replay_matchers import rules
from replay_matchers.expected import call
from replay_matchers.patterns import Anything
from replay_matchers.reviewer.scoring import Evidence, Item, Place
from replay_matchers.reviewer.spec.model import Behavior, Clause, Export, Spec
from replay_matchers.trajectory import Trajectory

Runs = Mapping[str, Trajectory]


def evidence_in_runs(spec: Spec, runs: Runs) -> Evidence:
    shown = {one: [name for name, run in runs.items() if _shows(run, one)] for one in spec.behaviors}
    return Evidence(
        behaviors=[_behavior_item(one, names, runs) for one, names in shown.items()],
        exports=[_export_item(export, runs) for export in spec.exports],
        contracts=[_contract_item(clause, runs) for clause in spec.clauses],
        quality=[_quality_item(one) for one in spec.behaviors],
        edges=[_edge_item(one, shown) for one in spec.behaviors if one.category != "success"],
        notes=[f"{name}: {finding}" for name, run in runs.items() for finding in run.findings()],
        is_empty=not runs,
    )


def _is_for(run: Trajectory, behavior: Behavior) -> bool:
    return behavior.prompt.lower() in (run.prompt or "").lower()


def _shows(run: Trajectory, behavior: Behavior) -> bool:
    return behavior.expectation is not None and _is_for(run, behavior) and behavior.expectation.check(run).passed


def _behavior_item(behavior: Behavior, names: list[str], runs: Runs) -> Item:
    if names:
        return Item(str(behavior), True, Place(names[0]))
    if behavior.expectation is None:
        return Item(str(behavior), False, issue="it expects nothing of a run", suggestion="Give it `calls` or `rules`.")
    verdicts = {name: behavior.expectation.check(run) for name, run in runs.items() if _is_for(run, behavior)}
    nearest = max(
        verdicts, key=lambda name: one.recall if (one := verdicts[name].calls) is not None else 0, default=None
    )
    why = f"; in {nearest}, {str(verdicts[nearest]).splitlines()[0].lstrip('✗ ')}" if nearest else ""
    expected = ", ".join(map(str, (*behavior.expectation.calls, *behavior.expectation.rules)))
    suggestion = f'Record a run for "{behavior.prompt or behavior.given}" with: {expected}.'
    return Item(str(behavior), False, issue=f"no run shows it{why}", suggestion=suggestion)


def _export_item(export: Export, runs: Runs) -> Item:
    kinds = {
        "tool": rules.Called(call(export.name)),
        "skill": rules.SkillUsed(export.name),
        "subagent": rules.SubagentUsed(export.name),
    }
    wanted = [kinds[export.kind]] if export.kind in kinds else list(kinds.values())
    for name, run in runs.items():
        if any(rule.check(run) for rule in wanted):
            return Item(export.name, True, Place(name))
    return Item(export.name, False, issue="no run uses it", suggestion=f"Record a run that needs {export.name}.")


def _contract_item(clause: Clause, runs: Runs) -> Item:
    if clause.rule is None:
        return Item(str(clause), False, issue="prose cannot be checked in a run", suggestion="Write it as a rule.")
    for name, run in runs.items():
        if not (result := clause.rule.check(run)):
            suggestion = f"Change the instructions so that {clause.text}, and record {name} again."
            return Item(
                str(clause), False, Place(name), issue=f"it is broken: {result.problems[0]}", suggestion=suggestion
            )
    issue, suggestion = "there is no run", "Record a run."
    return (
        Item(str(clause), True, Place("every run"))
        if runs
        else Item(str(clause), False, None, False, issue, suggestion)
    )


def _quality_item(behavior: Behavior) -> Item:
    expectation = behavior.expectation
    calls = [*expectation.calls] if expectation and expectation.comparison.mode != "ignore" else []
    checks = expectation.rules if expectation else ()
    calls += [rule.call for rule in checks if isinstance(rule, rules.Called)]
    values = [value for one in calls for value in (*(one.args or {}).values(), one.status, one.result)]
    values += [rule.expected for rule in checks if isinstance(rule, rules.FinalText | rules.FinalJson)]
    if any(value is not None and not isinstance(value, Anything) for value in values):
        return Item(str(behavior), True)
    suggestion = "Give one of its calls `args`, a `status` or a `result`, or add a `final_text` rule."
    return Item(str(behavior), False, issue="it pins no argument and no outcome", suggestion=suggestion)


def _edge_item(behavior: Behavior, shown: Mapping[Behavior, list[str]]) -> Item:
    """A run that fails somewhere usually also does ordinary things, so only other error and edge cases share it."""
    taken = {
        name
        for other, names in shown.items()
        if other is not behavior and other.category != "success"
        for name in names
    }
    if own := [name for name in shown[behavior] if name not in taken]:
        return Item(str(behavior), True, Place(own[0]))
    suggestion = f"Record a run that shows only this {behavior.category} case."
    return Item(str(behavior), False, issue="it has no run of its own", suggestion=suggestion)
