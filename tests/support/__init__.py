"""Real clients, real processes and loopback servers for the tests."""

from support.fake_api import FakeApi
from support.fake_proxy import FakeProxy
from support.machine import DUMMY_KEY, Done, Machine, Running
from support.programs import REPLAY, VERSIONS, claude, claude_path

__all__ = [
    "DUMMY_KEY",
    "REPLAY",
    "VERSIONS",
    "Done",
    "FakeApi",
    "FakeProxy",
    "Machine",
    "Running",
    "claude",
    "claude_path",
]
