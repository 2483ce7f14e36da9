"""Gathers the evidence in test files: for each element of a spec, the test that covers it or may do so."""

import re
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from replay_matchers.reviewer.claims import Element, claims_of, members_in
from replay_matchers.reviewer.code.model import Case, ReadFile, Weakness
from replay_matchers.reviewer.fit import Suite
from replay_matchers.reviewer.markers import is_contradicted, named_by
from replay_matchers.reviewer.observations import Observation, observations_in
from replay_matchers.reviewer.pairing import matches_of
from replay_matchers.reviewer.quality import weakness_of
from replay_matchers.reviewer.scoring import Evidence, Item, Place
from replay_matchers.reviewer.spec.model import TYPE_KINDS, Behavior, Export, Spec
from replay_matchers.reviewer.suggestions import for_behavior, for_clause, for_export, for_own_test, for_weakness
from replay_matchers.reviewer.words import name_key, words_in

_MARKED = inf  # the score of a test with a marker
_VACUOUS = (Weakness.NO_ASSERTION, Weakness.ALWAYS_PASSES)


class _Cover(NamedTuple):
    is_sure: bool
    score: float
    case: Case
    line: int
    doubt: str  # what the code does not show


def export_test(spec: Spec) -> Callable[[str], bool]:
    keys = {name_key(export.name) for export in spec.exports if export.kind not in TYPE_KINDS}
    keys |= {name_key(clause.function) for clause in spec.clauses if clause.function}
    types = {name_key(export.name) for export in spec.exports if export.kind == "type"}
    if not keys:  # then any call may be the code under test
        return lambda name: name not in ("expect", "len", "isinstance", "str", "Is", "As", "Ok", "Err", "Some")
    return lambda name: name_key(name) in keys or (name[:1].isupper() and name_key(name) in types)


def evidence_in_tests(spec: Spec, files: Sequence[ReadFile]) -> Evidence:
    cases = [case for file in files for case in file.cases]
    is_export = export_test(spec)
    seen = {id(case): observations_in(case, is_export) for case in cases}
    covers = _covers(spec, cases, seen)
    behaviors: dict[Element, list[_Cover]] = {one: covers[one] for one in spec.behaviors}
    tests: dict[tuple[str, int], list[Case]] = {}
    for case in cases:
        tests.setdefault((case.file, case.line), []).append(case)
    known = {name_key(export.name) for export in spec.exports}
    stray = {
        f"{case.file}:{case.line}: `covers: {marker}` names nothing in the spec"
        for case in cases
        for marker in case.markers
        if name_key(marker) not in known and not named_by(marker, covers)
    }
    return Evidence(
        behaviors=[_item(one, behaviors[one], for_behavior(one)) for one in spec.behaviors],
        exports=[_export_item(export, spec, cases, seen) for export in spec.exports],
        contracts=[_item(one, covers[one], for_clause(one)) for one in spec.clauses],
        quality=[_quality_item(rows) for rows in tests.values()],
        edges=[_edge_item(one, behaviors) for one in spec.behaviors if one.category != "success"],
        notes=sorted(stray),
    )


def _covers(spec: Spec, cases: Sequence[Case], seen: Mapping[int, list[Observation]]) -> dict[Element, list[_Cover]]:
    claims, tests = claims_of(spec), list(seen.values())
    suite = Suite(tests)
    covers: dict[Element, list[_Cover]] = {element: [] for element in claims}
    for element, matches in matches_of(claims, tests, suite).items():
        for match in matches:
            case, line = match.seen.case, match.seen.check.line or match.seen.case.line
            doubt = "input" if match.given.level <= match.outcome.level else "outcome"
            covers[element].append(_Cover(match.is_sure, match.score, case, line, doubt))
    for case in cases:
        for marker in case.markers if weakness_of([case]) not in _VACUOUS else ():
            for element in named_by(marker, claims):
                is_sure = not is_contradicted(claims[element], case, seen[id(case)], suite)
                covers[element].append(_Cover(is_sure, _MARKED, case, case.line, "outcome"))
    return covers


def _item(element: Element, covers: Sequence[_Cover], suggestion: str) -> Item:
    best = max(covers, key=lambda cover: (cover.is_sure, cover.score), default=None)
    if best is None:
        return Item(str(element), False, issue="no test covers it", suggestion=suggestion)
    place = Place(best.case.file, best.line, best.case.title)
    if best.is_sure:
        return Item(str(element), True, place)
    if best.score == _MARKED:
        issue = f'"{best.case.title}" is marked as covering it, but expects another outcome'
        return Item(str(element), False, place, True, issue, suggestion)
    name = element.given if isinstance(element, Behavior) else element.text
    issue = f'"{best.case.title}" may cover it, but its code does not show that {best.doubt}'
    return Item(str(element), False, place, True, issue, f"{suggestion} If that test does, mark it `covers: {name}`.")


def _edge_item(behavior: Behavior, matches: dict[Element, list[_Cover]]) -> Item:
    sure = [match for match in matches[behavior] if match.is_sure]
    for match in sure:
        title = words_in(match.case.title)
        others = [
            other
            for other, theirs in matches.items()
            if other is not behavior and any(one.case is match.case and one.is_sure for one in theirs)
        ]
        if all(len(words_in(str(other)) & title) < len(words_in(str(behavior)) & title) for other in others):
            return Item(str(behavior), True, Place(match.case.file, match.line, match.case.title))
    issue = f'it shares the test "{sure[0].case.title}" with other behaviors' if sure else "it has no test of its own"
    return Item(str(behavior), False, issue=issue, suggestion=for_own_test(behavior))


def _export_item(export: Export, spec: Spec, cases: Sequence[Case], seen: dict[int, list[Observation]]) -> Item:
    key = name_key(export.name)
    for case in cases:
        lines = [call.line for call in case.calls if name_key(call.parts[0].text) == key]
        if export.kind != "function":
            # `claims` the variable is not `Claims` the type.
            lines += [line for name, line in case.names.items() if name_key(name) == key and name[0] == export.name[0]]
            lines += [one.check.line for one in seen[id(case)] if _reads_fields_of(export, spec, one)]
        if lines:
            return Item(export.name, True, Place(case.file, lines[0] or case.line, case.title))
    verb = "uses" if export.kind in TYPE_KINDS else "calls"
    return Item(export.name, False, issue=f"no test {verb} it", suggestion=for_export(export))


def _reads_fields_of(export: Export, spec: Spec, seen: Observation) -> bool:
    """Where types are inferred, a test uses one by checking the fields of what a function returns."""
    fields = {name_key(name) for name in members_in(export.signature)}
    makers = {
        name_key(one.name) for one in spec.exports if re.search(rf"\).*\b{re.escape(export.name)}\b", one.signature)
    }
    return export.kind == "type" and bool(fields & seen.expected.names and makers & seen.called)


def _quality_item(rows: Sequence[Case]) -> Item:
    case, weakness = rows[0], weakness_of(rows)
    place = Place(case.file, case.line, case.title)
    if weakness is None:
        return Item(case.title, True, place)
    return Item(case.title, False, place, issue=f"the test {weakness}", suggestion=for_weakness(weakness))
