"""Pairs expected calls with actual ones.

`fitting[e]` is the set of actual calls that expected call `e` accepts, as the bits of an int. `turns` are the runs of
actual calls that were made together. Each function returns {expected position: actual position}.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from replay_matchers.index import members

Pairs = dict[int, int]


class _Matching:
    """A maximum bipartite matching, grown along augmenting paths."""

    def __init__(self, fitting: Sequence[int], available: int) -> None:
        self.pairs: Pairs = {}
        self._fitting = fitting
        self._holder: dict[int, int] = {}
        self._free = available
        self._worth_trying = available

    def add(self, newcomer: int) -> bool:
        reached_from: dict[int, int] = {}
        unseen = self._worth_trying
        queue = deque([newcomer])
        while queue:
            expected = queue.popleft()
            options = self._fitting[expected] & unseen
            if options & self._free:
                self._shift(expected, next(members(options & self._free)), reached_from)
                return True
            unseen ^= options
            for actual in members(options):
                reached_from[self._holder[actual]] = expected
                queue.append(self._holder[actual])
        # No later path can get through the calls that a failed search reached.
        self._worth_trying = unseen
        return False

    def _shift(self, expected: int, actual: int, reached_from: dict[int, int]) -> None:
        self._free ^= 1 << actual
        while True:
            released = self.pairs.get(expected)
            self.pairs[expected], self._holder[actual] = actual, expected
            if released is None:
                return
            expected, actual = reached_from[expected], released


def bits(positions: range) -> int:
    return (1 << positions.stop) - (1 << positions.start)


def pair_freely(fitting: Sequence[int], candidates: Iterable[int], available: int) -> Pairs:
    """As many pairs as there can be, in any order."""
    matching = _Matching(fitting, available)
    for expected in candidates:
        matching.add(expected)
    return matching.pairs


def pair_in_order(fitting: Sequence[int], turns: Sequence[range]) -> Pairs:
    """Pairs that keep the order of the turns. Every expected call is paired if that is possible at all."""
    pairs = _fill_turn_by_turn(fitting, turns)
    return pairs if len(pairs) == len(fitting) else max(pairs, _align_around_gaps(fitting, turns), key=len)


def _fill_turn_by_turn(fitting: Sequence[int], turns: Sequence[range]) -> Pairs:
    # Giving each turn as many of the next expected calls as it can take never harms a later turn.
    pairs: Pairs = {}
    upcoming = 0
    for turn in turns:
        matching = _Matching(fitting, bits(turn))
        while upcoming < len(fitting) and matching.add(upcoming):
            upcoming += 1
        pairs |= matching.pairs
    return pairs


def _align_around_gaps(fitting: Sequence[int], turns: Sequence[range]) -> Pairs:
    """Once the verdict is a failure, lines up what it can on both sides of each difference."""
    shared_turns = [bits(turn) for turn in turns if len(turn) > 1]
    widened = [accepted | sum(turn for turn in shared_turns if turn & accepted) for accepted in fitting]
    turn_of = [turn for turn in turns for _ in turn]
    assigned: dict[range, list[int]] = defaultdict(list)
    for expected, actual in _longest_common_subsequence(widened, len(turn_of)):
        assigned[turn_of[actual]].append(expected)

    pairs: Pairs = {}
    start = 0
    stops = [*(group[0] for group in assigned.values()), len(fitting)][1:]
    for turn, stop in zip(assigned, stops, strict=True):
        within = pair_freely(fitting, range(start, stop), bits(turn))
        pairs |= within
        start = max(within, default=start - 1) + 1
    return pairs


def _longest_common_subsequence(fitting: Sequence[int], actual_count: int) -> list[tuple[int, int]]:
    # The bit-parallel form: a row of the usual table is one int, whose zero bits mark where the length grows.
    everything = (1 << actual_count) - 1
    rows = [everything]
    for accepted in fitting:
        hits = rows[-1] & accepted
        rows.append(((rows[-1] + hits) | (rows[-1] - hits)) & everything)

    def length(expected: int, actual: int) -> int:
        return actual - (rows[expected] & ((1 << actual) - 1)).bit_count()

    pairs = []
    expected, actual = len(fitting), actual_count
    while expected and actual:
        if length(expected, actual - 1) == length(expected, actual):
            actual -= 1
        elif length(expected - 1, actual) == length(expected, actual):
            expected -= 1
        else:
            expected, actual = expected - 1, actual - 1
            pairs.append((expected, actual))
    return pairs[::-1]
