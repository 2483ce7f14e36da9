"""The tests and examples run the CLI that the project installed, and see none of this machine's logins."""

import os
from importlib.util import find_spec
from pathlib import Path

for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "CLAUDE")) or name.upper().endswith("_PROXY"):
        del os.environ[name]
os.environ["REPLAY_CLAUDE"] = str(Path(find_spec("claude_agent_sdk").origin).with_name("_bundled") / "claude")
