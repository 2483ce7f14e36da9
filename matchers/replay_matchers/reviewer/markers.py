"""`covers:` markers: which elements one names, and when it is not believed."""

import re
from collections.abc import Callable, Collection, Sequence

from replay_matchers.reviewer.claims import Claim, Element, Form
from replay_matchers.reviewer.code.model import Case
from replay_matchers.reviewer.fit import Level, Suite
from replay_matchers.reviewer.observations import Observation
from replay_matchers.reviewer.outcomes import outcome_fit
from replay_matchers.reviewer.spec.model import Behavior


def named_by(marker: str, elements: Collection[Element]) -> list[Element]:
    """The whole marker, or else each item of it as a list."""
    return _named(marker, elements) or [one for item in re.split("[,;]", marker) for one in _named(item, elements)]


def _named(text: str, elements: Collection[Element]) -> list[Element]:
    def spelt_alike(spell: Callable[[str], str], names: Callable[[Element], list[str]]) -> list[Element]:
        return [one for one in elements if spell(text) and spell(text) in map(spell, names(one))]

    # Punctuation may be all that tells `f(1)` from `f(-1)`, so a loose spelling counts only if one element has it.
    loosely = spelt_alike(lambda name: re.sub(r"[\W_]+", " ", name).strip().lower(), _all_names)
    return spelt_alike(lambda name: re.sub(r"[\s`]", "", name), _names) or (loosely if len(loosely) == 1 else [])


def _names(element: Element) -> list[str]:
    return [str(element), *((element.id, element.given) if isinstance(element, Behavior) else (element.text,))]


def _all_names(element: Element) -> list[str]:
    if isinstance(element, Behavior):
        return _names(element)
    return [*_names(element), *(f"{element.function} {element.kind[:end]}" for end in (None, -1))]


def is_contradicted(claim: Claim, case: Case, seen: Sequence[Observation], suite: Suite) -> bool:
    """The test expects no failure where the spec does, or another error or value."""
    if any(outcome_fit(claim, one, suite).level > Level.RULED_OUT for one in seen):
        return False
    if claim.outcome.error_types:
        return bool(seen) or not any(check.expects_error for check in case.checks)
    if claim.form is Form.PRECONDITION:  # code can refuse in many ways, such as with a status of 400
        return False
    # A constant from another file may be the right value.
    return bool(seen) and all(one.expected.values or one.check.weakness or one.check.expects_error for one in seen)
