"""The kinds of outcome that prose can describe, and that the form of an assertion can show."""

from collections.abc import Iterator
from functools import lru_cache

from replay_matchers.reviewer.code.model import Weakness
from replay_matchers.reviewer.code.terms import Kind, Scalar, Term, walk
from replay_matchers.reviewer.observations import Observation
from replay_matchers.reviewer.phrases import Phrase
from replay_matchers.reviewer.words import words_in

_WORDS = {
    "absence": "empty remove ignore gone missing zero cleared evicted forgotten disabled off",
    "echo": "keep original back echo default fallback stored overwrites replaced wins unchanged equal restores",
    "sameness": "equal keep unchanged deterministic stable idempotent like",
    "difference": "distinct unique different differ changes",
    "order": "sort first last highest lowest oldest newest before top",
    "count": "once one two three single per length long size count len only several",
    "bound": "over under maximum minimum later within between least most",
    "change": "grows increases decreases rises drops plus minus doubles added deducted incremented shrinks reduced sum",
    "acceptance": "accepted succeeds success ok allowed passes valid ignore",
    "fraction": "rounded decimal average mean fraction",
    "tidying": "lowercase uppercase trimmed normalised normalized case",
    "call": "called sent emailed notification notified invoked recorded emitted handler callback listener",
    "file": "moved created written copied symlink deleted file",
}
ORDERINGS = ("<", "<=", ">", ">=")
_SIZES = frozenset({"len", "length", "size", "count", "calls", "call_count", "wc"})


@lru_cache(maxsize=256)
def shapes_said(outcome: Phrase) -> frozenset[str]:
    said = {shape for shape, words in _WORDS.items() if words_in(words) & outcome.words}
    if any(word[0] == "!" for word in outcome.words):
        said.add("sameness" if words_in("not modified not changed not mutated") & outcome.words else "absence")
    return frozenset(said | ({"bound", "count"} if outcome.bound else set()))


@lru_cache(maxsize=256)
def shapes_shown(seen: Observation) -> frozenset[str]:
    return frozenset(_shapes_of(seen))


def _shapes_of(seen: Observation) -> Iterator[str]:
    check, expected = seen.check, seen.expected
    terms = seen.condition_terms
    names = {term.text.lower() for term in terms if term.kind in (Kind.NAME, Kind.FIELD)}
    numbers = [value for value in expected.values if isinstance(value, int | float)]
    if check.weakness is Weakness.NO_ERROR or any(term.text == "Ok" for term in terms) or expected.holds(True):
        yield "acceptance"
    if check.weakness:
        return
    is_nothing = not any(expected.values) and (expected.values or words_in("empty") & expected.traits)
    if check.negated or is_nothing:
        yield "absence"
    if seen.echoes_an_input or _shares_a_value(check.condition, seen):
        yield from ("echo", "sameness")
    if sum(any(term.serial for term in walk(side)) for side in check.condition.parts) > 1:
        yield "difference" if check.negated else "sameness"
    if ("list" in expected.traits and len(expected.values) > 1) or any(term.is_op("index") for term in terms):
        yield from ("order", "count")
    if any("sort" in name for name in names):
        yield "order"
    if names & _SIZES:
        yield "count"
    if any(term.is_op(*ORDERINGS) for term in terms):
        yield from ("bound", "change", "order")
    if any(term.is_op("+", "-", "*") for term in terms) or (numbers and not seen.echoes_an_input):
        yield "change"
    if words_in("fraction") & expected.traits:
        yield "fraction"
    if any(_is_tidied(given, value) for value in expected.values for given in seen.arguments.values):
        yield "tidying"
    if "calls" in names:
        yield "call"
    if any(name.endswith("exists") for name in names) or names & {"cat", "readlink", "ls"}:
        yield "file"


def _shares_a_value(condition: Term, seen: Observation) -> bool:
    """One side of a comparison is something that the test also passed in."""
    given = {label for term in seen.scene_terms for label in term.labels}
    return any(
        given.intersection(side.labels) for side in condition.parts if not side.serial and side.kind is not Kind.OP
    )


def _is_tidied(given: Scalar, value: Scalar) -> bool:
    if not isinstance(given, str) or not isinstance(value, str) or given == value:
        return False
    return given.strip().lower() == value.lower()
