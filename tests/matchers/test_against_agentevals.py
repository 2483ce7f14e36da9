"""Where agentevals means the same as we do, it gives the same verdict."""

import json

import pytest
from agentevals.trajectory.match import create_trajectory_match_evaluator
from hypothesis import given
from hypothesis import strategies as st

from replay import ToolCall, Trajectory, call

CALL = st.tuples(st.sampled_from("AB"), st.dictionaries(st.sampled_from("xy"), st.sampled_from("pq"), max_size=1))
# It uses "subset" and "superset" of the actual calls.
THEIR_MODES = {"strict": "strict", "unordered": "unordered", "at_least": "superset", "at_most": "subset"}


def messages(calls):
    functions = ({"name": tool, "arguments": json.dumps(args)} for tool, args in calls)
    return [{"role": "assistant", "content": "", "tool_calls": [{"function": function}]} for function in functions]


def ours(actual, expected, mode, args):
    run = Trajectory(calls=tuple(ToolCall(tool=tool, args=arguments) for tool, arguments in actual))
    return run.match([call(tool, arguments) for tool, arguments in expected], mode=mode, args=args).passed


def theirs(actual, expected, mode, args):
    evaluate = create_trajectory_match_evaluator(trajectory_match_mode=THEIR_MODES[mode], tool_args_match_mode=args)
    return evaluate(outputs=messages(actual), reference_outputs=messages(expected))["score"]


@pytest.mark.parametrize("args", ["exact", "ignore"])
@pytest.mark.parametrize("mode", THEIR_MODES)
@given(expected=st.lists(CALL, min_size=1, max_size=4), extra=st.lists(CALL, max_size=1), data=st.data())
def test_the_verdicts_agree(mode, args, expected, extra, data):
    actual = data.draw(st.permutations(expected + extra))[data.draw(st.integers(0, 1)) :]
    assert ours(actual, expected, mode, args) == theirs(actual, expected, mode, args)


def test_we_find_the_pairing_that_its_greedy_search_misses():
    actual, expected = [("Read", {"path": "a"}), ("Read", {"path": "b"})], [("Read", {}), ("Read", {"path": "a"})]
    assert ours(actual, expected, "at_least", "subset")
    assert not theirs(actual, expected, "at_least", "superset")
