"""A spec as plain data. Unknown keys are ignored. An error's `where` leads to the faulty value."""

from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from replay_matchers.errors import ExpectationError, inside, unknown
from replay_matchers.expectation import RULE_OPTIONS, parse_expectation, parse_rule
from replay_matchers.reviewer.spec.lines import behavior_in, category_of, export_in, is_nothing, named_category
from replay_matchers.reviewer.spec.model import CLAUSE_KINDS, Behavior, Clause, Export, Spec
from replay_matchers.text import spell

Item = TypeVar("Item")
_GROUPS = {
    **{f"{kind}s": kind for kind in ("function", "type", "enum", "variable", "tool", "skill", "subagent")},
    "classes": "class",
}
_EXPECTATION_KEYS = ("calls", "rules", "mode", "args", "overrides", "agent")


def read_data(data: object) -> Spec:
    if data == []:
        return Spec("")
    if not isinstance(data, Mapping):
        raise ExpectationError("a spec has keys such as `exports`, `behaviors` and `contracts`.")
    exports = data.get("exports")
    with inside("exports"):
        if isinstance(exports, Mapping):
            groups = [(key, kind) for key, kind in _GROUPS.items() if key in exports]
            found = [one for key, kind in groups for one in _each(exports, key, _export_reader(kind))]
    if not isinstance(exports, Mapping):
        found = _each(data, "exports", _export_reader(""))
    behaviors = _each(data, "behaviours" if "behaviours" in data else "behaviors", _behavior)
    clauses = [clause for group in _each(data, "contracts", lambda item: list(_clauses(item))) for clause in group]
    notes = (
        *_near_misses(data, ["exports", "behaviors", "behaviours", "contracts"]),
        *_near_misses(exports, [*_GROUPS]),
    )
    return Spec(_text(data.get("name")), tuple(found), tuple(behaviors), tuple(clauses), notes)


def _near_misses(fields: object, known: list[str]) -> Iterator[str]:
    for key in fields if isinstance(fields, Mapping) else ():
        if key not in known and (close := get_close_matches(str(key), known, n=1, cutoff=0.75)):
            yield f"the spec's key `{key}` was ignored. Did you mean `{close[0]}`?"


def _each(holder: Mapping[str, Any], key: str, read: Callable[[Any], Item]) -> list[Item]:
    items = holder.get(key)
    if items is None or (isinstance(items, str) and is_nothing(items)):
        return []
    if not isinstance(items, list | str):
        raise ExpectationError(f"`{key}` must be a list, not {spell(items):.60}.", key)
    read_items = []
    for index, item in enumerate([items] if isinstance(items, str) else items):
        with inside(key, index):
            read_items.append(read(item))
    return read_items


def _text(value: object) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else spell(value, 200)


def _export_reader(kind: str) -> Callable[[Any], Export]:
    def read(item: Any) -> Export:
        fields = item if isinstance(item, Mapping) else {"name": item}
        signature = _text(fields.get("signature") or fields.get("definition") or fields.get("constructor_signature"))
        named = kind or (fields["kind"] if fields.get("kind") in list(_GROUPS.values()) else "")
        name = _text(fields.get("name"))
        export = (
            Export(name, named)
            if name and named in ("tool", "skill", "subagent")
            else export_in(name or signature, named)
        )
        if export is None:
            raise ExpectationError("an export needs a `name`.")
        return Export(export.name, export.kind, signature or export.signature)

    return read


def _behavior(item: Any) -> Behavior:
    if isinstance(item, str) and (behavior := behavior_in(item)).given:
        return behavior
    if not isinstance(item, Mapping) or not ("input" in item or "name" in item):
        raise ExpectationError("a behavior needs an `input`, and an `output` or `calls`.")
    given = _text(item.get("input", item.get("name"))) or spell(item.get("input"))
    outcome = _text(item.get("output")) or (spell(item["output"]) if "output" in item else "")
    category = named_category(_text(item.get("category")))
    if item.get("category") and not category:
        raise ExpectationError(unknown("category", item["category"], ("success", "error", "edge")), "category")
    expected = {key: item[key] for key in _EXPECTATION_KEYS if key in item}
    is_for_runs = "calls" in item or "rules" in item
    expectation = parse_expectation({"mode": "in_order", "args": "subset", **expected}) if is_for_runs else None
    category = category or category_of(outcome)
    return Behavior(given, outcome, category, _text(item.get("id")), expectation, _text(item.get("prompt")))


def _clauses(item: Any) -> Iterator[Clause]:
    if item in ("no_failures", "tool_choice") or (isinstance(item, Mapping) and RULE_OPTIONS.keys() & item):
        rule = parse_rule(item)
        yield Clause("", "invariants", str(rule), rule)
        return
    if not isinstance(item, Mapping) or not set(CLAUSE_KINDS) & item.keys():
        raise ExpectationError(f"a contract is a rule, or has a `function_name` with any of {', '.join(CLAUSE_KINDS)}.")
    function = _text(item.get("function_name") or item.get("function") or item.get("name"))
    for kind in CLAUSE_KINDS:
        yield from (Clause(function, kind, text) for text in _each(item, kind, _text) if not is_nothing(text))
