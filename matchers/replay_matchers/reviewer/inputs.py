"""Whether a test gives the input of a claim, or breaks its precondition."""

import re

from replay_matchers.reviewer.claims import Claim, Form
from replay_matchers.reviewer.code.terms import Kind, walk
from replay_matchers.reviewer.facts import Facts, facts_of
from replay_matchers.reviewer.fit import (
    COMMONPLACE,
    DOUBTED,
    FAILING,
    GENERAL,
    RULED_OUT,
    SILENT,
    Fit,
    Level,
    Suite,
    roots,
)
from replay_matchers.reviewer.observations import Observation
from replay_matchers.reviewer.traits import NOT_SEEN_BEFORE, SEEN_BEFORE, counts_in
from replay_matchers.reviewer.words import name_key, words_in

_VISIBLE = words_in("empty negative zero")  # a value shows these, so a title cannot overrule it
_MEASURES = words_in("characters length long items elements bytes entries letters digits lines")
_OPPOSITES = (words_in(SEEN_BEFORE) - words_in("same duplicate"), words_in(NOT_SEEN_BEFORE))
# What a precondition asks for, and the traits of a value that breaks it.
_BREAKS = {
    "not empty": "empty",
    "positive": "negative zero",
    "not negative": "negative",
    "not zero": "zero",
    "not null": "null",
    "not blank": "blank empty",
    "exists": "missing",
    "unique": "duplicate",
    "whole": "fraction",
    "integer": "fraction non-numeric",
    "absolute": "relative",
    "uppercase": "lowercase mixed",
    "lowercase": "uppercase mixed",
}


def input_fit(claim: Claim, seen: Observation, suite: Suite) -> Fit:
    if _is_another_call(claim, seen, suite):
        return RULED_OUT
    if claim.form is Form.PRECONDITION:
        by_values = _violation_fit(claim, seen)
    else:
        by_values = _values_fit(claim, seen) or _bound_fit(claim, seen) or _traits_fit(claim, seen, suite)
    own = claim.input_roots
    said = own | roots(claim.outcome.words - claim.vocabulary.shared - FAILING)
    weight = suite.inputs.weight(own & roots(seen.scene.words)) + suite.titles.weight(said & roots(seen.description))
    title = suite.titles.rare(own & roots(seen.description))
    level, own_weight = by_values or _words_fit(claim, seen, suite)
    if by_values and level is Level.HINTED and (title or _words_fit(claim, seen, suite).level >= Level.HINTED):
        level = Level.SHOWN
    # Where the outcome is prose, a title would be all that there is to go by.
    if level is Level.SILENT and title and (claim.form is not Form.RESULT or claim.outcome.values):
        level = Level.HINTED
    return Fit(level, weight + own_weight)


def _is_another_call(claim: Claim, seen: Observation, suite: Suite) -> bool:
    must_act = claim.form in (Form.FAILURE, Form.PRECONDITION)
    if claim.function and claim.function not in (seen.acted if must_act else seen.called):
        return True
    # "withdrawing too much" and "Put into a full cache" start with what they call.
    verb = roots(words_in(claim.given.text.partition(" ")[0]))
    names_a_call = verb & roots(claim.vocabulary.functions) or suite.calls.used(verb)
    if names_a_call and claim.form is not Form.PRECONDITION and not verb & roots(seen.scene.words):
        return True
    return any(map(seen.arguments.holds, claim.given.absent))


def _focus(claim: Claim, seen: Observation) -> Facts | None:
    """The values that the test passes under a name which the claim uses: a keyword, a field or a parameter."""
    named = dict(seen.keywords)
    for call in seen.actions:
        parameters = claim.vocabulary.parameters.get(name_key(call.parts[0].text), ())
        named.update(zip(parameters, (one for one in call.parts[1:] if one.kind is not Kind.PAIR), strict=False))
    wanted = roots(claim.given.words - GENERAL)
    chosen = [value for name, value in named.items() if words_in(name) and roots(words_in(name)) <= wanted]
    chosen = [value for value in chosen if value.kind is Kind.LITERAL] or chosen
    return facts_of(term for value in chosen for term in walk(value)) if chosen else None


def _values_fit(claim: Claim, seen: Observation) -> Fit | None:
    given = claim.given
    if not given.values:
        return None
    # `f(2, 3)` is exact. Prose may speak of a part of a text, or of an earlier step, and a command may read a file.
    is_exact = not (given.words - claim.vocabulary.functions or given.is_example or seen.is_command)
    scene = seen.operands if is_exact else seen.scene
    if is_exact and claim.function and claim.function not in scene.names:
        return RULED_OUT
    has = scene.holds if is_exact and "=" not in given.text else scene.mentions
    missing = [
        value for value in given.values if not has(value) or (is_exact and value == "" and "" not in scene.values)
    ]
    if not missing:
        if scene.rearranges(given):
            return DOUBTED
        if not any(scene.holds(value) or len(str(value)) > 1 for value in given.values):
            return Fit(Level.HINTED, 1)  # one character turns up in many a text
        return Fit(Level.SHOWN, 2 + any(map(seen.arguments.holds, given.values)))
    # Where the values are all that the spec says of the input, one like them will not do.
    if not is_exact and (given.words or given.is_example) and all(map(scene.has_form_of, missing)):
        return Fit(Level.SHOWN if given.is_example else Level.HINTED, 1)
    if given.is_example or re.search(r"\b(?:not|or)\b", given.text):  # "not 64 characters", "8 or 9"
        return None
    # In "an invoice 45 days past due", the test may have a date where the spec has a number.
    return DOUBTED if len(given.words) > 2 and not any(isinstance(one, str) for one in missing) else RULED_OUT


def _amounts(claim: Claim, facts: Facts) -> list[float]:
    return list(facts.sizes) if claim.given.words & _MEASURES or not facts.numbers else facts.numbers


def _bound_fit(claim: Claim, seen: Observation) -> Fit | None:
    if not (bound := claim.given.bound):
        return None
    if (focus := _focus(claim, seen)) and (focus.numbers or claim.given.words & _MEASURES):
        return Fit(Level.SHOWN, 2) if any(map(bound.holds, _amounts(claim, focus))) else RULED_OUT
    # Numbers far from the limit are most likely about something else.
    amounts = _amounts(claim, seen.scene)
    near = [one for one in amounts if any(limit / 3 <= one <= limit * 3 + 1 for limit in bound.limits)]
    if not near:
        return None
    return Fit(Level.HINTED, 1) if any(map(bound.holds, near)) else DOUBTED


def _traits_fit(claim: Claim, seen: Observation, suite: Suite) -> Fit | None:
    wanted, focus = claim.given.words - GENERAL, _focus(claim, seen)
    arguments = focus or seen.arguments
    if visible := wanted & _VISIBLE:
        if visible & arguments.traits:
            return Fit(Level.SHOWN, 1.5)
        if visible == words_in("zero") and arguments.mentions(0):
            return Fit(Level.HINTED, 1)
        if arguments.values and (focus or not visible & seen.scene.traits):
            return DOUBTED
    for one, other in (_OPPOSITES, _OPPOSITES[::-1]):
        if wanted & one and not wanted & other and seen.relations & other and not seen.relations & one:
            return DOUBTED
    if suite.traits.rare(roots(wanted & (seen.arguments.traits - COMMONPLACE))):
        return Fit(Level.SHOWN, 1)
    is_bare = words_in("empty null") & arguments.traits or not seen.arguments.values
    if is_bare and any(word[0] == "!" for word in wanted):  # "no arguments"
        return Fit(Level.HINTED, 0.5)
    if claim.form is Form.FAILURE and suite.traits.rare(roots(seen.arguments.traits & _VISIBLE - wanted)):
        return DOUBTED  # the error has another plain cause
    related = seen.relations.union(*map(counts_in, arguments.values))
    if wanted & related or suite.traits.rare(roots(wanted & (seen.scene.traits - COMMONPLACE))):
        return Fit(Level.HINTED, 0.7)
    return None


def _violation_fit(claim: Claim, seen: Observation) -> Fit | None:
    given, focus = claim.given, _focus(claim, seen)
    arguments = focus or seen.arguments
    broken = words_in(" ".join(traits for asked, traits in _BREAKS.items() if words_in(asked) <= given.words))
    if given.bound and not all(map(given.bound.holds, _amounts(claim, arguments))):
        return Fit(Level.SHOWN, 2)
    if broken & (arguments.traits | seen.relations):
        return Fit(Level.SHOWN, 1.5)
    if (given.bound or broken & _VISIBLE) and arguments.values:
        return RULED_OUT if focus else DOUBTED
    in_the_error = roots(given.words - GENERAL - claim.vocabulary.shared) & roots(seen.expected.words - FAILING)
    return Fit(Level.HINTED, 1) if in_the_error or broken & (seen.description | seen.expected.words) else None


def _words_fit(claim: Claim, seen: Observation, suite: Suite) -> Fit:
    given, vocabulary = claim.given, claim.vocabulary
    own = claim.input_roots
    if not (given.values or given.bound or own or given.words - GENERAL - vocabulary.functions):  # any input will do
        return Fit({Form.RESULT: Level.TELLING, Form.FAILURE: Level.SHOWN}.get(claim.form, Level.HINTED))
    if claim.form is Form.RESULT and len(own - roots(vocabulary.functions)) < 2 and words_in("valid") <= given.words:
        return Fit(Level.SHOWN)  # a call that succeeds had a valid input
    if not own and claim.form is not Form.PRECONDITION:
        return Fit(Level.HINTED)
    if given.names and not any(map(seen.scene.has_name, given.names)):
        return DOUBTED
    in_code = suite.inputs.rare(own & roots(seen.scene.words))
    # In "division by zero → DivideByZero", the error itself says what caused it.
    in_error = own & roots(words_in(" ".join(name.rpartition("::")[2] for name in claim.outcome.error_types)) - FAILING)
    found = in_code | in_error | suite.titles.rare(own & roots(seen.description))
    if in_code and (len(found) > 1 or own == found):
        return Fit(Level.SHOWN)
    return Fit(Level.HINTED) if in_code or in_error else SILENT
