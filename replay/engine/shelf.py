"""The cassettes on offer, found by their opening prompts so that only the right ones are read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from replay.cassette.model import Cassette, Header
from replay.engine.likeness import masked
from replay.engine.tape import Tape

_NEAREST = 5


@dataclass(eq=False)
class Entry:
    name: str
    header: Header
    load: Callable[[], Cassette]
    named: bool = False  # by the user, as opposed to found in a folder
    opened: bool = False

    @cached_property
    def tape(self) -> Tape:
        return Tape(self.name, self.load())


class Shelf:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._exact = self._index(str)

    def _index(self, key: Callable[[str], str]) -> dict[str, list[Entry]]:
        index = defaultdict(list)
        for entry in self.entries:
            for prompt in dict.fromkeys(map(key, entry.header.prompts)):
                index[prompt].append(entry)
        return dict(index)

    @cached_property
    def _loose(self) -> dict[str, list[Entry]]:
        return self._index(_loosely)

    def search(self, prompt: str) -> Iterator[list[Entry]]:
        """Ever wider circles of cassettes that may open with this prompt."""
        yield self._exact.get(prompt, [])
        yield self._loose.get(_loosely(prompt), [])
        nearest = sorted(self._exact, key=lambda other: -similarity(prompt, other))[:_NEAREST]
        yield list(dict.fromkeys(entry for other in nearest for entry in self._exact[other][:_NEAREST]))


def similarity(one: str, other: str) -> float:
    words, other_words = set(_loosely(one).lower().split()), set(_loosely(other).lower().split())
    return 2 * len(words & other_words) / (len(words) + len(other_words) or 1)


def _loosely(prompt: str) -> str:
    return masked(re.sub(r"(?<![\w/])/[^\s/]+/\S*", "<path>", prompt), {})
