"""Whether one assertion shows one element of a spec: its outcome, and its input."""

import re
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase

from replay_matchers.reviewer.code.model import Weakness
from replay_matchers.reviewer.code.terms import Scalar
from replay_matchers.reviewer.observations import Facts, Observation
from replay_matchers.reviewer.phrases import Phrase
from replay_matchers.reviewer.words import name_key, words_in

_VISIBLE = words_in("empty negative zero")  # a value shows these, so a title cannot overrule it
_GENERAL = words_in("valid string number list normal plain simple typical ordinary containing using like such e g")
_KINDS = words_in("string number list boolean")
_FAILING = words_in("error throw raise fail reject panic exception exit status code message print stderr")


class Fit(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


@dataclass(frozen=True)
class Claim:
    """A behavior or a contract clause, in one shape."""

    given: Phrase
    outcome: Phrase
    expects_failure: bool
    function: str = ""  # the key of the export that it is about
    violates: bool = False  # `given` is a precondition, which a test must break
    common: frozenset[str] = frozenset()  # words that say nothing here, such as the names of exports


def holds(facts: Facts, wanted: Scalar) -> bool:
    return any(_is_value(value, wanted) for value in facts.values) or (wanted == "" and "empti" in facts.traits)


def _is_value(value: Scalar, wanted: Scalar) -> bool:
    if isinstance(wanted, bool) or wanted is None:
        return value is wanted or (isinstance(value, str) and value == str(wanted).lower())
    if isinstance(wanted, str):
        return value == wanted or (not isinstance(value, str | bool) and str(value) == wanted)
    if isinstance(value, str):
        return bool(re.fullmatch(r"-?\d{1,18}(?:\.\d{1,18})?", value)) and float(value) == wanted
    return not isinstance(value, bool) and value == wanted


def _mentions(facts: Facts, wanted: Scalar) -> bool:
    """A test may check a message by a part of it, or by a pattern."""
    if holds(facts, wanted) or not isinstance(wanted, str) or not wanted:
        return holds(facts, wanted)
    texts = (value for value in facts.values if isinstance(value, str) and len(value.strip("*/^$")) > 2)
    return any(
        ("*" in text and (fnmatchcase(wanted, text) or wanted in text)) or (" " in wanted and wanted in text)
        for text in texts
    )


def outcome_fit(claim: Claim, seen: Observation) -> Fit:
    check, expected, outcome = seen.check, seen.expected, claim.outcome
    if check.weakness in (Weakness.ALWAYS_PASSES, Weakness.UNGUARDED, Weakness.NO_ASSERTION):
        return Fit.NO
    if claim.expects_failure:
        return _failure_fit(claim, seen)
    if check.expects_error:
        return Fit.NO
    is_boolean = any(isinstance(value, bool) for value in outcome.values)
    if check.weakness and not (is_boolean and check.weakness is Weakness.TRUTHINESS):
        return (
            Fit.YES if not (outcome.values or outcome.words - _FAILING - words_in("succeed success ok")) else Fit.MAYBE
        )
    if outcome.values:
        siblings = [_mentions(expected, value) for value in outcome.values]
        return Fit.NO if check.negated or not any(siblings) else Fit.YES
    if outcome.in_bounds and expected.sizes:
        return Fit.YES if any(map(outcome.in_bounds, expected.sizes)) else Fit.NO
    wanted = outcome.words - claim.common
    if visible := wanted & _VISIBLE:
        return Fit.YES if visible <= expected.traits | expected.words and not check.negated else Fit.NO
    if wanted & (expected.words | (expected.traits & _KINDS if wanted - _KINDS - _GENERAL else expected.traits)):
        return Fit.YES
    return Fit.MAYBE


def _failure_fit(claim: Claim, seen: Observation) -> Fit:
    check, expected, outcome = seen.check, seen.expected, claim.outcome
    if outcome.error_types:
        if any(name_key(name) in expected.names or holds(expected, name) for name in outcome.error_types):
            return Fit.NO if check.negated else Fit.YES
        return Fit.MAYBE if check.weakness is Weakness.ANY_ERROR else Fit.NO
    if outcome.values:
        if any(_mentions(expected, value) for value in outcome.values) and not check.negated:
            return Fit.YES
        texts = [value for value in (*expected.values, *outcome.values) if isinstance(value, str)]
        if check.expects_error and len(texts) == 2 and min(texts, key=len).strip("/^$") in max(texts, key=len):
            return Fit.YES
        return Fit.MAYBE if check.weakness is Weakness.ANY_ERROR else Fit.NO
    refuses = claim.violates and (holds(expected, False) or holds(expected, None)) and not check.weakness
    return Fit.YES if check.expects_error or refuses else Fit.NO


def input_fit(claim: Claim, seen: Observation) -> tuple[Fit, float]:
    """Also how much of the input's description the test bears out, to choose between like elements."""
    if claim.function and claim.function not in seen.called:
        return Fit.NO, 0
    if claim.violates:
        return _violation_fit(claim, seen)
    given, arguments, scene = claim.given, seen.arguments, seen.scene
    if given.values:
        if all(holds(scene, value) or _within(scene, value) for value in given.values):
            return Fit.YES, 2
        if not re.search(r"(?i)\be\.g\.|such as|\blike\b", given.text):
            return (Fit.MAYBE, 0) if arguments.is_opaque and not arguments.values else (Fit.NO, 0)
    if given.in_bounds:
        if any(map(given.in_bounds, arguments.sizes)):
            return Fit.YES, 1.5
        if not arguments.is_opaque and arguments.sizes:
            return Fit.NO, 0
    wanted = given.words - claim.common - _GENERAL
    visible = wanted & _VISIBLE
    if visible and arguments.values and not arguments.is_opaque and not visible & scene.traits and len(wanted) == 1:
        return Fit.NO, 0
    if not wanted:
        return Fit.YES, 0
    shown = scene.traits | scene.words | seen.description
    found = {
        word
        for word in wanted
        if word in shown or (word[0] == "!" and word[1:] not in scene.traits and word[1:] in _KINDS)
    }
    if not seen.arguments.values and not seen.arguments.is_opaque and any(word[0] == "!" for word in wanted):
        found |= {word for word in wanted if word[0] == "!"}  # "no arguments"
    share = len(found) / len(wanted)
    return (Fit.YES if share >= 0.5 else Fit.MAYBE), share


def _within(facts: Facts, wanted: Scalar) -> bool:
    """A value that the spec quotes as a part of the input, such as a flag or a separator."""
    texts = [value for value in facts.values if isinstance(value, str)]
    return (
        isinstance(wanted, str) and bool(wanted) and not wanted[0].isalnum() and any(wanted in text for text in texts)
    )


def _violation_fit(claim: Claim, seen: Observation) -> tuple[Fit, float]:
    given, arguments = claim.given, seen.arguments
    opposites = {"!empti": "empty", "posit": "negative zero", "!negat": "negative", "!zero": "zero", "!null": "null"}
    opposites |= {"!blank": "blank empty", "exist": "missing", "uniqu": "duplicate"}
    broken = words_in(" ".join(text for word, text in opposites.items() if word in given.words))
    if given.in_bounds:
        numbers = [value for value in arguments.values if isinstance(value, int | float)]
        if any(not given.in_bounds(size) for size in numbers or arguments.sizes):
            return Fit.YES, 1.5
    if broken & arguments.traits or (broken & seen.description and (arguments.is_opaque or not broken & _VISIBLE)):
        return Fit.YES, 1
    if broken or (given.in_bounds and not arguments.is_opaque):
        return Fit.NO, 0
    wanted = given.words - claim.common - _GENERAL
    shown = {word.lstrip("!").removeprefix("un") for word in seen.description | arguments.words}
    share = len({word.lstrip("!") for word in wanted} & shown) / len(wanted) if wanted else 0
    return (Fit.YES if share >= 0.5 else Fit.MAYBE), share
