"""How well one assertion bears out one half of a claim, and the word counts that this depends on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from replay_matchers.reviewer.observations import Observation
from replay_matchers.reviewer.words import words_in

GENERAL = words_in("valid string number list normal plain simple typical ordinary containing using like such")
COMMONPLACE = words_in("string number list boolean positive lowercase space single")  # true of most values
FAILING = words_in("error throw raise fail reject panic exception exit status code message print stderr")


class Level(IntEnum):
    RULED_OUT = -2
    DOUBTED = -1  # something speaks against it
    SILENT = 0
    HINTED = 1  # by one word, or by the form of the assertion
    SHOWN = 2  # by a value, or by two hints
    TELLING = 3  # enough by itself, if nothing speaks against the other half


class Fit(NamedTuple):
    level: Level
    weight: float = 0  # chooses between claims that one test fits alike


RULED_OUT, DOUBTED, SILENT = Fit(Level.RULED_OUT), Fit(Level.DOUBTED), Fit(Level.SILENT)


@lru_cache(maxsize=65536)
def roots(words: frozenset[str]) -> frozenset[str]:
    """Stems cut short, so that "percent" meets "percentage", and "no colon" meets "colon"."""
    return frozenset(word.lstrip("!")[:5] for word in words)


class Usage:
    """How many tests use each word. Only one that few of them use tells them apart."""

    def __init__(self, tests: Iterable[Iterable[frozenset[str]]]) -> None:
        each = [roots(frozenset().union(*words)) for words in tests]
        self._counts = Counter(root for test in each for root in test)
        self._few = max(2, len(each) / 3)

    def rare(self, some: frozenset[str]) -> frozenset[str]:
        return frozenset(root for root in some if self._counts[root] <= self._few)

    def used(self, some: frozenset[str]) -> frozenset[str]:
        return frozenset(root for root in some if self._counts[root])

    def weight(self, some: frozenset[str]) -> float:
        return sum(self._counts[root] ** -0.5 for root in sorted(self.used(some)))


class Suite:
    def __init__(self, tests: Sequence[Sequence[Observation]]) -> None:
        self.inputs = Usage((one.scene.words for one in test) for test in tests)
        self.traits = Usage((one.scene.traits for one in test) for test in tests)
        self.checks = Usage((one.expected.words for one in test) for test in tests)
        self.titles = Usage((one.description for one in test) for test in tests)
        self.calls = Usage((words_in(call.parts[0].text) for one in test for call in one.actions) for test in tests)
