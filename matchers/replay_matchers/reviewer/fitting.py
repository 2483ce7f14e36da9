"""Whether one assertion shows one element of a spec: its outcome, and its input."""

import re
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from replay_matchers.reviewer.code.model import Weakness
from replay_matchers.reviewer.code.terms import Scalar
from replay_matchers.reviewer.observations import Facts, Observation
from replay_matchers.reviewer.phrases import Phrase
from replay_matchers.reviewer.traits import COUNTS, NOT_SEEN_BEFORE, SEEN_BEFORE, counts_in, number_in
from replay_matchers.reviewer.words import name_key, words_in

_VISIBLE = words_in("empty negative zero")  # a value shows these, so a title cannot overrule it
_GENERAL = words_in("valid string number list normal plain simple typical ordinary containing using like such")
_KINDS = words_in("string number list boolean")
_COMMONPLACE = _KINDS | words_in("positive lowercase space single")  # true of most values
_FAILING = words_in("error throw raise fail reject panic exception exit status code message print stderr")
_ECHOING = words_in("unchanged original default same kept stored preserved overwrites back untouched neither fallback")
_POSITIONS = words_in("leading trailing prefix suffix starting ending beginning line name path character")
_COUNTS = words_in(" ".join(COUNTS[2:]))
_ORDERING = words_in("order ordered sorted ascending descending alphabetical chronological")
_DIFFERING = words_in("distinct unique different differ")
_OPPOSITES = (
    (words_in(SEEN_BEFORE) - words_in("same duplicate"), words_in(NOT_SEEN_BEFORE)),
    (words_in("over"), words_in("under within")),
)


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
    common: frozenset[str] = frozenset()  # words that say nothing here, such as the module's name
    verbs: frozenset[str] = frozenset()  # the words of `given` that name a function or method
    parameter: int | None = None  # the position of the one that a precondition is about


class InputFit(NamedTuple):
    fit: Fit
    share: float = 0  # how much of the description the test bears out, to choose between like elements
    is_shown: bool = False  # by the values themselves, and not merely by names
    is_doubtful: bool = False  # the values should show something, and do not


def holds(facts: Facts, wanted: Scalar) -> bool:
    return any(_is_value(value, wanted) for value in facts.values) or (wanted == "" and "empti" in facts.traits)


def _is_value(value: Scalar, wanted: Scalar) -> bool:
    if isinstance(wanted, bool) or wanted is None:
        return value is wanted or (isinstance(value, str) and value == str(wanted).lower())
    if isinstance(wanted, str):
        return value == wanted or (not isinstance(value, str | bool) and str(value) == wanted)
    if isinstance(value, str):
        return number_in(value) == wanted
    return not isinstance(value, bool) and value == wanted


def _mentions(facts: Facts, wanted: Scalar, partly: bool) -> bool:
    """A test may check a message by a part of it, or by a pattern."""
    if holds(facts, wanted) or not isinstance(wanted, str) or not wanted:
        return holds(facts, wanted)
    texts = (value for value in facts.values if isinstance(value, str) and len(value.strip("*/^$")) > 2)
    return any(
        ("*" in text and (fnmatchcase(wanted, text) or wanted in text))
        or ((partly or not wanted.isalnum()) and wanted in text)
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
    if check.weakness is Weakness.NO_ERROR and outcome.values == (0,) and outcome.words & _FAILING:
        return Fit.YES  # "exits 0"
    is_boolean = any(isinstance(value, bool) for value in outcome.values)
    if check.weakness and not (is_boolean and check.weakness is Weakness.TRUTHINESS):
        return (
            Fit.YES
            if not (outcome.values or outcome.words - _FAILING - words_in("succeed success ok accepted allowed"))
            else Fit.MAYBE
        )
    if outcome.values:
        if _shows_values(outcome, seen):
            return Fit.YES
        # "the job of priority 9 comes first" repeats an input, and does not give the value to expect.
        return Fit.MAYBE if outcome.words and set(outcome.values) <= set(claim.given.values) else Fit.NO
    if outcome.in_bounds and expected.sizes:
        return Fit.YES if any(map(outcome.in_bounds, expected.sizes)) else Fit.NO
    wanted = outcome.words - claim.common
    if visible := wanted & _VISIBLE:
        return Fit.YES if visible <= expected.traits | expected.words else Fit.MAYBE if not expected.values else Fit.NO
    shown = (
        expected.words | (expected.traits - _COMMONPLACE) | (expected.traits if wanted <= _KINDS | _GENERAL else set())
    )
    bare = {word.lstrip("!") for word in wanted}
    if check.negated and bare == wanted and not wanted & _DIFFERING:
        return Fit.MAYBE
    # With no input to go by, one shared word is too little.
    if bare & shown and (claim.given.text or 2 * len(bare & (shown | seen.description)) >= len(bare)):
        return Fit.YES
    if wanted & _ORDERING and "list" in expected.traits and len(expected.values) > 1:
        return Fit.YES
    if (wanted & _ECHOING and seen.echoes_an_input and (claim.given.text or bare & seen.description)) or (
        wanted & _DIFFERING and check.negated
    ):
        return Fit.YES
    return Fit.MAYBE


def _shows_values(outcome: Phrase, seen: Observation) -> bool:
    """This assertion has one of the values, and the test's others on the same call have the rest."""
    partly = bool(outcome.words - _FAILING)  # as in: prints "saved" and the name
    here = any(_mentions(seen.expected, value, partly) for value in outcome.values) and not seen.check.negated
    return here and all(
        any(_mentions(one.expected, value, partly) for one in seen.companions) for value in outcome.values
    )


def _failure_fit(claim: Claim, seen: Observation) -> Fit:
    check, expected, outcome = seen.check, seen.expected, claim.outcome
    if outcome.error_types:
        if any(name_key(name) in expected.names or holds(expected, name) for name in outcome.error_types):
            return Fit.NO if check.negated else Fit.YES
        return Fit.MAYBE if check.weakness is Weakness.ANY_ERROR else Fit.NO
    if outcome.values:
        if _shows_values(outcome, seen):
            return Fit.YES
        texts = [value for value in (*expected.values, *outcome.values) if isinstance(value, str)]
        if check.expects_error and len(texts) == 2 and min(texts, key=len).strip("/^$") in max(texts, key=len):
            return Fit.YES
        return Fit.MAYBE if check.weakness is Weakness.ANY_ERROR else Fit.NO
    refuses = claim.violates and (holds(expected, False) or holds(expected, None)) and not check.weakness
    return Fit.YES if check.expects_error or refuses else Fit.NO


def input_fit(claim: Claim, seen: Observation) -> InputFit:
    if (claim.function and claim.function not in seen.called) or (claim.verbs and not claim.verbs & seen.verbs):
        return InputFit(Fit.NO)
    if (
        claim.function
        and claim.expects_failure
        and claim.function not in (name_key(one.parts[0].text) for one in seen.subjects)
    ):
        return InputFit(Fit.NO)
    if claim.violates:
        return _violation_fit(claim, seen)
    given, arguments, scene = claim.given, seen.arguments, seen.scene
    if any(holds(arguments, flag) for flag in given.absent):
        return InputFit(Fit.NO)
    if given.values:
        if all(holds(scene, value) or _within(scene, value) for value in given.values):
            # One character turns up in many a text, so the rest of the description must fit too.
            is_slight = any(
                isinstance(value, str) and len(value) == 1 and not holds(scene, value) for value in given.values
            )
            rest = given.words - claim.common - _GENERAL - _POSITIONS
            if not is_slight or not rest or rest & (scene.words | seen.description):
                return InputFit(Fit.YES, 2 + any(holds(arguments, value) for value in given.values), True)
            return InputFit(Fit.MAYBE)
        if not re.search(r"(?i)\be\.g\.|such as|\blike\b", given.text):
            return InputFit(Fit.MAYBE if arguments.is_opaque and not arguments.values else Fit.NO)
    if given.in_bounds:
        if any(map(given.in_bounds, arguments.sizes)):
            return InputFit(Fit.YES, 1.5, True)
        if not arguments.is_opaque and arguments.sizes:
            return InputFit(Fit.NO)
    return _described_fit(claim, seen)


def _described_fit(claim: Claim, seen: Observation) -> InputFit:
    arguments = seen.arguments
    wanted = claim.given.words - claim.common - _GENERAL - claim.verbs
    if not wanted:
        return InputFit(
            Fit.YES, 0.1 * bool(claim.verbs), not claim.given.words - claim.common - claim.verbs - words_in("valid")
        )
    counts = {COUNTS[count] for value in arguments.values for count in counts_in(value) if 1 < count < len(COUNTS)}
    traits = arguments.traits | seen.relations(claim.verbs) | words_in(" ".join(counts))
    if (
        (visible := wanted & _VISIBLE)
        and arguments.values
        and not arguments.is_opaque
        and not visible & seen.scene.traits
    ):
        return InputFit(Fit.NO if len(wanted) == 1 else Fit.MAYBE, is_doubtful=True)
    if wanted & _COUNTS and not wanted & traits & _COUNTS and arguments.values and not arguments.is_opaque:
        return InputFit(Fit.MAYBE, is_doubtful=True)
    for one, other in (*_OPPOSITES, *(pair[::-1] for pair in _OPPOSITES)):
        if wanted & one and not wanted & other and traits & other and not traits & one:
            return InputFit(Fit.MAYBE)
    telling = wanted & (traits - _COMMONPLACE - _COUNTS)
    if all(value is None for value in arguments.values) and not arguments.is_opaque:
        telling |= {word for word in wanted if word[0] == "!"}  # "no arguments"
    found = telling | wanted & (traits | seen.scene.traits | seen.scene.words | seen.description)
    share = len(found) / len(wanted)
    if (
        wanted & (_OPPOSITES[0][0] | _OPPOSITES[0][1]) - found
    ):  # the heart of the description, which nouns cannot replace
        return InputFit(Fit.MAYBE, share / 2)
    return InputFit(Fit.YES if telling or share >= 0.5 else Fit.MAYBE, share + bool(telling) / 4, bool(telling))


def _within(facts: Facts, wanted: Scalar) -> bool:
    """A value that the spec quotes as a part of the input, such as a prefix or a separator."""
    if not isinstance(wanted, str) or not wanted:
        return False
    texts = [value for value in facts.values if isinstance(value, str)]
    return any(
        text.startswith(wanted) if len(wanted) == 1 and wanted.isalnum() else not wanted.isalnum() and wanted in text
        for text in texts
    )


def _violation_fit(claim: Claim, seen: Observation) -> InputFit:
    given, arguments = claim.given, seen.argument_at(claim.parameter)
    opposites = {"!empti": "empty", "posit": "negative zero", "!negat": "negative", "!zero": "zero", "!null": "null"}
    opposites |= {"!blank": "blank empty", "exist": "missing", "uniqu": "duplicate"}
    broken = words_in(" ".join(text for word, text in opposites.items() if word in given.words))
    if given.in_bounds:
        numbers = [number for value in arguments.values if (number := number_in(value)) is not None]
        of_size = given.words & words_in("characters length long items elements bytes entries")
        if any(not given.in_bounds(size) for size in (arguments.sizes if of_size or not numbers else numbers)):
            return InputFit(Fit.YES, 1.5, True)
    if broken & (arguments.traits | seen.relations(claim.verbs)):
        return InputFit(Fit.YES, 1, True)
    if (broken & _VISIBLE and "number" in arguments.traits) or (given.in_bounds and not arguments.is_opaque):
        return InputFit(Fit.NO)
    wanted = {word.lstrip("!") for word in given.words - claim.common - words_in("valid string")} | broken
    shown = {word.lstrip("!").removeprefix("un") for word in seen.description | arguments.words}
    share = len(wanted & shown) / len(wanted) if wanted else 0
    if broken & _VISIBLE and not arguments.is_opaque and "number" not in wanted:
        return InputFit(Fit.NO)
    return InputFit(Fit.YES if share >= 0.5 or broken & shown else Fit.MAYBE, share)
