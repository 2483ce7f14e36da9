"""Decides which assertions cover which claims. Elements that one test fits alike compete for it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import log2
from typing import NamedTuple

from replay_matchers.reviewer.claims import Claim, Element, Form
from replay_matchers.reviewer.fit import FAILING, GENERAL, Fit, Level, Suite, roots
from replay_matchers.reviewer.inputs import input_fit
from replay_matchers.reviewer.observations import Observation
from replay_matchers.reviewer.outcomes import outcome_fit
from replay_matchers.reviewer.words import words_in

_FEW_TESTS = 12
_MOST_NEEDED = 0.7
_ENOUGH = Level.SHOWN + Level.HINTED


class Match(NamedTuple):
    claim: Claim
    seen: Observation
    given: Fit
    outcome: Fit
    leads: bool = True  # no other claim fits this test better
    may_be_chance: bool = False

    @property
    def score(self) -> float:
        return self.given.level + self.outcome.level + self.given.weight + self.outcome.weight

    @property
    def is_sure(self) -> bool:
        given, outcome = self.given.level, self.outcome.level
        if self.may_be_chance:
            return False
        if min(given, outcome) >= Level.SHOWN:
            return True
        return self.leads and min(given, outcome) >= Level.SILENT and given + outcome >= _ENOUGH

    @property
    def is_worth_showing(self) -> bool:
        """Naming a test that has nothing to do with the element would only hide that it has none."""
        return self.is_sure or (not self.may_be_chance and self.score >= (2 if self.leads else _ENOUGH))


def matches_of(
    claims: Mapping[Element, Claim], tests: Sequence[Sequence[Observation]], suite: Suite
) -> dict[Element, list[Match]]:
    found: dict[Claim, list[Match]] = {claim: [] for claim in claims.values()}
    for test in tests:
        matches = {seen: [match for claim in found if (match := _match(claim, seen, suite))] for seen in test}
        for match in chain.from_iterable(matches.values()):
            rivals = (one for seen in match.seen.siblings for one in matches[seen] if one.claim is not match.claim)
            is_beaten = any(_beats(rival, match) for rival in rivals) or _has_another_cause(match, found, suite)
            found[match.claim].append(match._replace(leads=not is_beaten))
    return {
        element: [one for one in _sifted(found[claim]) if one.is_worth_showing] for element, claim in claims.items()
    }


def _sifted(matches: Sequence[Match]) -> list[Match]:
    """Among many tests, some fit any claim by chance. So the more could fit, the more of its words one must have."""
    tests = len({(match.seen.case.file, match.seen.case.line) for match in matches})
    needed = min(_MOST_NEEDED, log2(max(1, tests / _FEW_TESTS)) / 4)
    return [match._replace(may_be_chance=bool(needed) and _share_of_words(match) < needed) for match in matches]


def _share_of_words(match: Match) -> float:
    given, outcome, seen = match.claim.given, match.claim.outcome, match.seen
    is_typed = bool(outcome.error_types) and match.outcome.level is Level.TELLING
    if is_typed or (given.values and match.given.level is Level.SHOWN and outcome.values):
        return 1
    said = roots(given.words | outcome.words | words_in(" ".join(outcome.error_types))) - roots(GENERAL | FAILING)
    facts = (seen.scene, seen.expected)
    present = roots(seen.description.union(*(one.words | one.traits for one in facts)))
    return len(said & present) / len(said) if said else 1


def _match(claim: Claim, seen: Observation, suite: Suite) -> Match | None:
    outcome = outcome_fit(claim, seen, suite)
    if outcome.level is Level.RULED_OUT:
        return None
    given = input_fit(claim, seen, suite)
    return None if given.level is Level.RULED_OUT else Match(claim, seen, given, outcome)


def _has_another_cause(match: Match, claims: Iterable[Claim], suite: Suite) -> bool:
    """Nothing shows this claim's input, and the test is about one for which the spec gives another error."""
    if not match.claim.outcome.error_types or match.given.weight or match.given.level > Level.HINTED:
        return False
    others = (one for one in claims if one.outcome.error_types not in ((), match.claim.outcome.error_types))
    return any(
        fit.level >= Level.HINTED and fit.weight >= 1 for fit in (input_fit(one, match.seen, suite) for one in others)
    )


def _beats(rival: Match, match: Match) -> bool:
    if match.claim.form is Form.PROPERTY:  # it can hold in the test of any behavior
        return rival.seen is match.seen and rival.outcome > match.outcome and rival.given.level > Level.SILENT
    if rival.claim.form is Form.PROPERTY or min(rival.given.level, rival.outcome.level) < Level.SILENT:
        return False
    if rival.claim.is_clause is not match.claim.is_clause:  # one error can show a behavior and a clause alike
        return (
            rival.given.level + rival.outcome.level > match.given.level + match.outcome.level
            and rival.score > match.score
        )
    return rival.score >= match.score
