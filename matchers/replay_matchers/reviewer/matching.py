"""Pairs the elements of a spec with the tests that cover them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from replay_matchers.reviewer.code.model import Case, ReadFile, Weakness
from replay_matchers.reviewer.fitting import Claim, Fit, input_fit, outcome_fit
from replay_matchers.reviewer.observations import Observation, observations_in
from replay_matchers.reviewer.phrases import phrase_of
from replay_matchers.reviewer.quality import weakness_of
from replay_matchers.reviewer.scoring import Evidence, Item, Place
from replay_matchers.reviewer.spec.model import TYPE_KINDS, Behavior, Clause, Export, Spec
from replay_matchers.reviewer.suggestions import for_behavior, for_clause, for_export, for_own_test, for_weakness
from replay_matchers.reviewer.words import name_key, words_in

Element = Behavior | Clause
_COMMON_ERRORS = ("ValueError", "TypeError", "RangeError", "RuntimeError")
_VACUOUS = (Weakness.NO_ASSERTION, Weakness.ALWAYS_PASSES)


class _Match(NamedTuple):
    fit: Fit
    case: Case
    line: int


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
    behaviors = _match(spec, spec.behaviors, cases, seen)
    clauses = _match(spec, spec.clauses, cases, seen)
    tests: dict[tuple[str, int], list[Case]] = {}
    for case in cases:
        tests.setdefault((case.file, case.line), []).append(case)
    elements: list[Element] = [*spec.behaviors, *spec.clauses]
    known = {name_key(export.name) for export in spec.exports}
    stray = {
        f"{case.file}:{case.line}: `covers: {marker}` names nothing in the spec"
        for case in cases
        for marker in case.markers
        if name_key(marker) not in known and not any(_is_named(one, marker) for one in elements)
    }
    _credit_unexplained_refusals(behaviors, clauses)
    return Evidence(
        behaviors=[_item(one, behaviors[one], for_behavior(one)) for one in spec.behaviors],
        exports=[_export_item(export, spec, cases, seen) for export in spec.exports],
        contracts=[_item(one, clauses[one], for_clause(one)) for one in spec.clauses],
        quality=[_quality_item(rows) for rows in tests.values()],
        edges=[_edge_item(one, behaviors) for one in spec.behaviors if one.category != "success"],
        notes=sorted(stray),
    )


def _claim(spec: Spec, element: Element, verbs: frozenset[str]) -> Claim:
    common = words_in(spec.name).union(*(words_in(one.name) for one in spec.exports if one.kind == "function"))
    if isinstance(element, Clause):
        given, outcome = "", element.text
        if element.kind == "preconditions":
            given, outcome = element.text, ""
        elif element.kind == "throws":
            outcome, _, given = [*re.split(r"\b(if|when|on|for|unless)\b", element.text, maxsplit=1), "", ""][:3]
        failing = element.kind in ("preconditions", "throws")
        violates = element.kind == "preconditions"
        function, position = name_key(element.function), _parameter_of(spec, element)
        return Claim(phrase_of(given), phrase_of(outcome), failing, function, violates, common, parameter=position)
    names = re.findall(r"[\w.-]+", element.given)
    functions = [one.name for one in spec.exports if one.kind == "function"]
    # A function's name can be an ordinary word, which then counts only at the start.
    named = (
        name
        for at, name in enumerate(names)
        if (at == 0 or (at == 1 and names[0] in ("a", "an")) or not name.isalpha() or not name.islower())
    )
    function = next((name_key(name) for name in named if name_key(name) in map(name_key, functions)), "")
    said = phrase_of(element.outcome or element.given)
    failing = said.is_failure or (element.category == "error" and not said.values and not element.outcome)
    # "withdrawing too much" and "Put into a full cache" start with what they call.
    verb = words_in(names[0]) & verbs if names and re.search(r"ing$|al$|^[A-Z][a-z]", names[0]) else frozenset()
    return Claim(phrase_of(element.given), said, failing, function, common=common, verbs=verb)


def _parameter_of(spec: Spec, clause: Clause) -> int | None:
    signature = next((one.signature for one in spec.exports if name_key(one.name) == name_key(clause.function)), "")
    names = re.findall(r"[(,]\s*(?:mut |&)?(\w+)", signature.partition(")")[0])
    said = [position for position, name in enumerate(names) if len(name) > 1 and re.search(rf"\b{name}\b", clause.text)]
    return said[0] if len(said) == 1 and names[0] != "self" else None


def _match(
    spec: Spec, elements: Sequence[Element], cases: Sequence[Case], seen: dict[int, list[Observation]]
) -> dict[Element, list[_Match]]:
    verbs = frozenset().union(
        *(one.verbs for some in seen.values() for one in some),
        *(words_in(one.name) for one in spec.exports if one.kind == "function"),
    )
    claims = {element: _claim(spec, element, verbs) for element in elements}
    matches: dict[Element, list[_Match]] = {element: [] for element in elements}
    for case in cases:
        weakness = weakness_of([case])
        for element, claim in claims.items():
            if weakness not in _VACUOUS and any(_is_named(element, marker) for marker in case.markers):
                fit = Fit.MAYBE if _contradicts(claim, seen[id(case)]) else Fit.YES
                matches[element].append(_Match(fit, case, case.line))
        for one in seen[id(case)]:
            for element, fit in _fits(claims, one, is_weak_test=weakness is not None):
                matches[element].append(_Match(fit, case, one.check.line or case.line))
    return matches


def _fits(claims: dict[Element, Claim], seen: Observation, *, is_weak_test: bool) -> Iterator[tuple[Element, Fit]]:
    outcomes = {element: outcome_fit(claim, seen) for element, claim in claims.items()}
    inputs = {element: input_fit(claim, seen) for element, claim in claims.items()}
    for element, claim in claims.items():
        outcome, given = outcomes[element], inputs[element]
        if not outcome or not given.fit:
            continue
        rivals = [other for other in claims if other is not element and _compete(element, other, claims)]
        better = [other for other in rivals if inputs[other].fit is Fit.YES and inputs[other].share > given.share]
        if any(outcomes[other] >= outcome for other in better) and not (given.is_shown and given.share >= 1):
            continue
        said = claim.outcome.words - claim.common
        # "division by zero → DivideByZero": the error itself says what caused it.
        explains_itself = bool(
            words_in(" ".join(map(_variant, claim.outcome.error_types))) & claim.given.words - claim.common
        )
        is_named = bool(said) and 2 * len(said & seen.description) >= len(said)
        if outcome is Fit.YES:
            is_alone = not any(
                outcomes[one] is Fit.YES and inputs[one].fit and inputs[one].share >= given.share for one in rivals
            )
            is_sure = given.fit is Fit.YES or (
                _is_telling(claim)
                and (explains_itself or not given.is_doubtful)
                and is_alone
                and not (better and isinstance(element, Behavior))
            )
        elif seen.check.weakness:
            # A weak test counts here, since TEST-QUALITY objects to it. One weak assertion among strong ones does not.
            is_sure = is_weak_test and given.fit is Fit.YES and bool(given.share or is_named) and not better
        else:
            # Prose cannot be checked, so the input must speak for itself.
            is_sure = given.fit is Fit.YES and (is_named or (given.is_shown and given.share > 0.1))
        if is_sure or outcome is Fit.YES or given.share > 0.1:
            yield element, Fit.YES if is_sure else Fit.MAYBE


def _credit_unexplained_refusals(behaviors: dict[Element, list[_Match]], clauses: dict[Element, list[_Match]]) -> None:
    """An error that nothing else in the spec accounts for comes from the function's one unmatched precondition."""
    everything = [*behaviors.values(), *clauses.values()]
    explained = {id(match.case) for matches in everything for match in matches if match.fit is Fit.YES}
    for clause, matches in clauses.items():
        if isinstance(clause, Clause) and clause.kind == "preconditions":
            others = (
                theirs
                for other, theirs in clauses.items()
                if other is not clause and isinstance(other, Clause) and other.kind == clause.kind
            )
            contested = {id(match.case) for theirs in others for match in theirs}
            matches += [
                match._replace(fit=Fit.YES)
                for match in matches
                if id(match.case) not in explained | contested and not match.case.markers
            ]


def _variant(error_type: str) -> str:
    return error_type.rpartition("::")[2]


def _is_telling(claim: Claim) -> bool:
    """Whether the outcome is so particular that a test which expects it can hardly be about anything else."""
    values = claim.outcome.values
    return any(name not in _COMMON_ERRORS for name in claim.outcome.error_types) or any(
        len(value) > 1 if isinstance(value, str) else (value or 0) > 255 for value in values
    )


def _compete(one: Element, other: Element, claims: dict[Element, Claim]) -> bool:
    """One test can show a precondition and the error that breaking it throws."""
    if isinstance(one, Clause) and isinstance(other, Clause):
        return (one.kind, claims[one].function) == (other.kind, claims[other].function) and one.kind == "throws"
    return True


def _contradicts(claim: Claim, seen: Sequence[Observation]) -> bool:
    checkable = claim.outcome.error_types or claim.outcome.values
    return bool(checkable and seen) and not any(outcome_fit(claim, one) for one in seen)


def _is_named(element: Element, marker: str) -> bool:
    def plain(text: str) -> str:
        return re.sub(r"[\W_]+", " ", text).strip().lower()

    if isinstance(element, Behavior):
        names = [element.id, element.given, str(element)]
    else:
        names = [element.text, str(element), *(f"{element.function} {element.kind[:end]}" for end in (None, -1))]
    return not {plain(name) for name in names if plain(name)}.isdisjoint(
        map(plain, [marker, *re.split("[,;]", marker)])
    )


def _item(element: Element, matches: Sequence[_Match], suggestion: str) -> Item:
    best = max(matches, key=lambda match: match.fit, default=None)
    if best is None:
        return Item(str(element), False, issue="no test covers it", suggestion=suggestion)
    place = Place(best.case.file, best.line, best.case.title)
    if best.fit is Fit.YES:
        return Item(str(element), True, place)
    name = element.given if isinstance(element, Behavior) else element.text
    issue = f'"{best.case.title}" may cover it, but its input or assertion does not show that'
    return Item(str(element), False, place, True, issue, f"{suggestion} If that test does, mark it `covers: {name}`.")


def _edge_item(behavior: Behavior, matches: dict[Element, list[_Match]]) -> Item:
    sure = [match for match in matches[behavior] if match.fit is Fit.YES]
    for match in sure:
        title = words_in(match.case.title)
        others = [
            other
            for other, theirs in matches.items()
            if other is not behavior and any(one.case is match.case and one.fit is Fit.YES for one in theirs)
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
    fields = {name_key(name) for name in re.findall(r"[{,;]\s*(?:pub )?(\w+)", export.signature)}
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
