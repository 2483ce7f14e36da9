"""Whether an assertion checks the outcome of a claim."""

from replay_matchers.reviewer.claims import Claim, Form
from replay_matchers.reviewer.code.model import Weakness
from replay_matchers.reviewer.code.terms import Scalar, plain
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
from replay_matchers.reviewer.phrases import Bound
from replay_matchers.reviewer.shapes import ORDERINGS, shapes_said, shapes_shown
from replay_matchers.reviewer.words import COUNTS, name_key, words_in

_KINDS = words_in("string number list boolean")
_COMMON_ERRORS = ("ValueError", "TypeError", "RangeError", "RuntimeError")


def outcome_fit(claim: Claim, seen: Observation, suite: Suite) -> Fit:
    check, outcome = seen.check, claim.outcome
    if check.weakness in (Weakness.ALWAYS_PASSES, Weakness.UNGUARDED, Weakness.NO_ASSERTION):
        return RULED_OUT
    if outcome.error_types:
        return _error_fit(claim, seen)
    if claim.form is Form.PRECONDITION or (claim.form is Form.FAILURE and not outcome.values):
        if check.expects_error:
            return Fit(Level.SHOWN)
        declines = (seen.expected.holds(False) or seen.expected.holds(None)) and not check.weakness
        return SILENT if declines else RULED_OUT
    # A command's status and its output are checked apart, and belong together.
    fails = check.expects_error or (seen.is_command and any(one.check.expects_error for one in seen.siblings))
    if claim.form is Form.FAILURE and seen.is_command and not fails:
        return RULED_OUT
    if fails and not outcome.is_failure and not _may_be_a_failure(claim, seen):
        return RULED_OUT
    return _values_fit(claim, seen, suite) if outcome.values else _prose_fit(claim, seen, suite)


def _may_be_a_failure(claim: Claim, seen: Observation) -> bool:
    """Whether a value that the spec does not call an error can be one: "403", "nil", or a command's "returns 1"."""
    values = claim.outcome.values
    if seen.is_command:
        return bool(values) and not (seen.check.expects_error and words_in("prints") <= claim.outcome.words)
    return any(value is None or value is False or value in range(400, 600) for value in values)


def _error_fit(claim: Claim, seen: Observation) -> Fit:
    expected, types = seen.expected, claim.outcome.error_types
    if found := [name for name in types if name_key(name) in expected.names or expected.holds(name)]:
        level = Level.SHOWN if found[0] in _COMMON_ERRORS else Level.TELLING
        messages = [value for value in claim.outcome.values if isinstance(value, str)]
        checks_message = any(isinstance(value, str) and value not in types for value in expected.values)
        if (
            messages
            and checks_message
            and not any(expected.mentions(one) or expected.has_a_part_of(one) for one in messages)
        ):
            return DOUBTED
        return RULED_OUT if seen.check.negated else Fit(level, 1)
    if seen.check.weakness is not Weakness.ANY_ERROR or not seen.is_all_weak:
        return RULED_OUT
    # A weak test that says what it is for can count here, since TEST-QUALITY objects to it.
    said = roots(claim.given.words | words_in(" ".join(types))) - roots(claim.vocabulary.shared | FAILING)
    return Fit(Level.HINTED) if said & roots(seen.description) else SILENT


def _values_fit(claim: Claim, seen: Observation, suite: Suite) -> Fit:
    """This assertion has one of the values, and the test's others on the same call have the rest."""
    outcome, check = claim.outcome, seen.check
    if check.weakness is Weakness.NO_ERROR and outcome.values in ((0,), (None,)):  # "exits 0", "nil"
        return _prose_fit(claim, seen, suite) if outcome.words - FAILING else Fit(Level.HINTED)
    may_negate = "absence" in shapes_said(outcome)
    together = [one for one in seen.siblings if may_negate or not one.check.negated]
    missing = [value for value in outcome.values if not any(_expects(claim, one, value) for one in together)]
    here = [value for value in outcome.values if seen in together and _expects(claim, seen, value)]
    if here and not missing:
        if any(one.expected.rearranges(outcome) for one in together):
            return DOUBTED
        prose = _prose_fit(claim, seen, suite)
        if any(len(one) > 1 if isinstance(one, str) else abs(one or 0) > 2 for one in here):
            return Fit(Level.TELLING, 1 + prose.weight)
        return Fit(Level.HINTED if prose.level < Level.HINTED else Level.SHOWN, 0.5 + prose.weight)
    if outcome.is_example and any(map(seen.expected.has_form_of, missing)):
        return Fit(Level.HINTED, 0.5)
    # "the job of priority 9 comes first" repeats an input, and does not give the value to expect.
    if outcome.is_example or set(missing) <= set(claim.given.values):
        return _prose_fit(claim, seen, suite)
    if seen.is_all_weak and check.expects_error == outcome.is_failure:
        return DOUBTED if check.weakness is Weakness.NO_ERROR else SILENT
    # Nor does "the hours divided by 40".
    is_prose = len(outcome.words - FAILING) > 1 and not any(isinstance(one, bool | None) for one in missing)
    return DOUBTED if is_prose and not outcome.is_failure else RULED_OUT


def _expects(claim: Claim, seen: Observation, value: Scalar) -> bool:
    outcome, condition, expected = claim.outcome, seen.check.condition, seen.expected
    if condition.is_op(*ORDERINGS):
        return "bound" in shapes_said(outcome) and expected.holds(value)
    is_equality = condition.is_op("==")
    if is_equality and not (outcome.words - FAILING or outcome.is_failure or outcome.is_example):
        return expected.holds(value) or (isinstance(value, str) and expected.holds(f"{value}\n"))
    return expected.mentions(value) or (not is_equality and expected.has_a_part_of(value))


def _keeps_within(bound: Bound, seen: Observation) -> bool:
    """False for a comparison that points the other way."""
    condition = seen.check.condition
    if not condition.is_op(*ORDERINGS):
        return True
    left, right = (plain(side).value for side in condition.parts)
    limit, is_above = (left, "<" in condition.text) if right is None else (right, ">" in condition.text)
    step = 1 if is_above else -1
    return not isinstance(limit, int | float) or bound.holds(limit + step) or len(bound.limits) > 1


def _prose_fit(claim: Claim, seen: Observation, suite: Suite) -> Fit:
    outcome, expected, check = claim.outcome, seen.expected, seen.check
    said, shown = shapes_said(outcome), shapes_shown(seen)
    own = roots(outcome.words - FAILING - GENERAL - claim.vocabulary.shared)
    here, is_titled = own & roots(expected.words), bool(suite.titles.rare(own & roots(seen.description)))
    weight = suite.checks.weight(here) + len(said & shown) / 2
    if check.weakness is Weakness.NO_ERROR:
        return Fit(Level.HINTED, weight) if "acceptance" in said and claim.form is not Form.PROPERTY else DOUBTED
    if check.negated and not check.weakness and not said & {"absence", "difference"}:
        return DOUBTED
    if any(map(expected.has_name, outcome.names)):
        return Fit(Level.TELLING, weight + 1)
    if check.weakness:
        return Fit(Level.HINTED, weight) if here or (seen.is_all_weak and (is_titled or not said)) else DOUBTED
    if outcome.names and not seen.echoes_an_input:
        return DOUBTED
    if outcome.bound and any(limit in expected.sizes for limit in outcome.bound.limits):
        return Fit(Level.SHOWN, weight + 1) if _keeps_within(outcome.bound, seen) else RULED_OUT
    around = frozenset().union(*map(shapes_shown, seen.siblings))
    has_shape = bool(said & shown) and 2 * len(said & around) >= len(said)
    has_word = bool(suite.checks.rare(here)) or _reads_what_is_described(claim, seen)
    is_about_a_kind = bool(outcome.words) and outcome.words <= _KINDS | GENERAL  # "returns a number"
    if has_shape + has_word + (is_titled and claim.form is Form.PROPERTY) > 1 or (has_word and is_about_a_kind):
        return Fit(Level.SHOWN, weight)
    checked = roots(frozenset().union(*(one.expected.words for one in seen.siblings)))
    if not has_word and ("absence" in shown - said or suite.checks.used(own - checked)):
        return Fit(Level.DOUBTED, weight)
    if "count" in around - said and around <= {"count", "change"} and not outcome.words & _KINDS:
        return DOUBTED  # it only counts the results
    return Fit(Level.HINTED if has_word or has_shape else Level.SILENT, weight)


def _reads_what_is_described(claim: Claim, seen: Observation) -> bool:
    words, expected = claim.outcome.words, seen.expected
    traits = expected.traits if words <= _KINDS | GENERAL else expected.traits - COMMONPLACE
    counts = {COUNTS[int(size)] for size in expected.sizes if size in range(len(COUNTS))}
    results = claim.vocabulary.results.get(name_key(seen.subjects[0].parts[0].text), ())
    is_the_result = len(words) < 3 and any(name in claim.outcome.text for name in results)  # "a Claims object"
    return is_the_result or bool(
        words & (traits | counts) or words & expected.words & (claim.vocabulary.fields | _KINDS)
    )
