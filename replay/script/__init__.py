"""A scripted model. It stands in for the API, so that a real client can be driven with no key."""

from replay.script.model import ScriptedModel, ScriptSource
from replay.script.tree import ScriptError

__all__ = ["ScriptError", "ScriptSource", "ScriptedModel"]
