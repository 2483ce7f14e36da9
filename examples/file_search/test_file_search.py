"""Does the agent search with Grep? The answers in these cassettes are scripted.

With a real model, drop the markers and run `pytest --replay-mode=record` once.
"""

import pytest

from replay import call, contains

TOOLS = ["Read", "Grep", "Glob", "Bash"]


@pytest.mark.cassette(script=[call("Grep", pattern="TODO"), "There is one, in src/a.ts."])
async def test_search_prefers_grep(claude, workspace):
    workspace.write("src/a.ts", "// TODO")
    run = await claude.run("Find the TODO comments", allowed_tools=TOOLS, max_turns=5)
    run.trajectory.assert_matches([call("Grep", pattern=contains("TODO"))], mode="at_least")
    run.trajectory.assert_never(call("Bash"))


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="run with --runxfail to read the failure")
@pytest.mark.cassette(script=[call("Bash", command="grep -rn TODO src"), "There is one, in src/a.ts."])
async def test_an_agent_that_shells_out_fails(claude, workspace):
    workspace.write("src/a.ts", "// TODO")
    run = await claude.run("Find the TODO comments", allowed_tools=TOOLS, max_turns=5)
    run.trajectory.assert_tool_choice()
