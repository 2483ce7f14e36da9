"""The matcher must agree with trying every order and every pairing."""

import random
from itertools import combinations, groupby, permutations, product

import pytest

from replay import ToolCall, Trajectory, anything, call, one_of
from replay_matchers.patterns import Pattern

MODES = ["strict", "unordered", "in_order", "at_least", "at_most"]
VALUES = [1, True, "1", None, {"x": 1}, {"x": 1, "y": 2}, {}, [1], [{"x": 1, "y": 2}], [{"x": 1}]]


def value_fits(expected, actual, subset):
    if isinstance(expected, Pattern):
        return expected.matches(actual)
    if type(expected) is not type(actual):
        return False
    if isinstance(expected, dict):
        keys_fit = expected.keys() <= actual.keys() if subset else expected.keys() == actual.keys()
        return keys_fit and all(value_fits(expected[key], actual[key], subset) for key in expected)
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(
            value_fits(e, a, subset) for e, a in zip(expected, actual, strict=True)
        )
    return expected == actual


def call_fits(expected, actual, args):
    if expected.tool != actual.tool:
        return False
    return args == "ignore" or expected.args is None or value_fits(expected.args, actual.args, args == "subset")


def orders_allowed_by_turns(calls):
    turns = [list(group) for _, group in groupby(calls, key=lambda one: one.turn)]
    return [[one for turn in order for one in turn] for order in product(*map(permutations, turns))]


def brute_force(actual, expected, mode, args):
    def lines_up(wanted, made):
        return len(wanted) == len(made) and all(call_fits(e, a, args) for e, a in zip(wanted, made, strict=True))

    if mode == "at_most":
        return any(lines_up(chosen, actual) for chosen in permutations(expected, len(actual)))
    orders = orders_allowed_by_turns(actual) if mode in ("strict", "in_order") else permutations(actual)
    size = len(actual) if mode in ("strict", "unordered") else len(expected)
    return any(lines_up(expected, chosen) for order in orders for chosen in combinations(order, size))


def most_pairs(actual, expected, args):
    if not expected:
        return 0
    first, *rest = expected
    with_first = (
        1 + most_pairs(actual[:at] + actual[at + 1 :], rest, args)
        for at, one in enumerate(actual)
        if call_fits(first, one, args)
    )
    return max([most_pairs(actual, rest, args), *with_first])


def random_case(rng):
    values = rng.sample(VALUES, 3)

    def random_args():
        return {key: rng.choice(values) for key in "ab" if rng.random() < 0.6}

    def loosened(args):
        kept = {key: value for key, value in args.items() if rng.random() < 0.85}
        patterns = [anything(), one_of(*values[:2])]
        return None if rng.random() < 0.2 else {k: rng.choice([v, v, v, *patterns]) for k, v in kept.items()}

    turn, actual = 1, []
    for _ in range(rng.randint(0, 5)):
        turn += rng.random() < 0.5
        actual.append(ToolCall(tool=rng.choice("RRG"), args=random_args(), turn=turn))
    expected = [call(one.tool, loosened(one.args)) for one in actual if rng.random() < 0.85]
    if not expected or rng.random() < 0.3:
        expected.insert(rng.randint(0, len(expected)), call(rng.choice("RG"), random_args()))
    if rng.random() < 0.6:
        rng.shuffle(expected)
    return actual, expected


@pytest.mark.parametrize("args", ["exact", "subset", "ignore"])
@pytest.mark.parametrize("mode", MODES)
def test_verdict_and_rows(mode, args):
    rng = random.Random(f"{mode} {args}")
    verdicts = []
    for _ in range(400):
        actual, expected = random_case(rng)
        result = Trajectory(calls=tuple(actual)).match(expected, mode=mode, args=args)

        assert result.passed == brute_force(actual, expected, mode, args), (actual, expected)
        assert [row.actual for row in result.rows if row.actual] == actual
        assert sorted(row.expected_position for row in result.rows if row.expected) == [*range(1, len(expected) + 1)]
        assert all(call_fits(row.expected, row.actual, args) for row in result.rows if row.kind == "matched")
        assert str(result).startswith("✓" if result else "✗")
        if mode not in ("strict", "in_order"):
            assert result.matched == most_pairs(actual, expected, args)
        verdicts.append(result.passed)
    assert 40 < sum(verdicts) < 360


def test_diff_finds_an_order_that_both_runs_allow():
    rng = random.Random(7)

    def run(tools):
        turns = sorted(rng.randint(1, 3) for _ in tools)
        return [ToolCall(tool=tool, turn=turn) for tool, turn in zip(tools, turns, strict=True)]

    def spellings(calls):
        return {"".join(one.tool for one in order) for order in orders_allowed_by_turns(calls)}

    for _ in range(1000):
        tools = rng.choices("ABC", k=rng.randint(0, 5))
        old, new = run(tools), run(rng.sample(tools, len(tools)))
        same = bool(spellings(old) & spellings(new))
        assert Trajectory(calls=tuple(old)).diff(Trajectory(calls=tuple(new))).passed == same, (old, new)
