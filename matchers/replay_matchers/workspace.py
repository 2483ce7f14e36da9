"""Paths relative to the folder of a run."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any


def relative(value: Any, workspace: str | None) -> Any:
    """The value with every path inside the workspace made relative to it, in commands too."""
    root = (workspace or "").rstrip("/\\")
    if not root:
        return value
    if isinstance(value, str):
        return _mentions(root).sub(_relative_start, value) if root in value else value
    if isinstance(value, Mapping):
        return {key: relative(item, root) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [relative(item, root) for item in value]
    return value


@lru_cache(maxsize=32)
def _mentions(root: str) -> re.Pattern[str]:
    # The look-arounds keep /srv/app apart from /old/srv/app, /srv/app2 and /srv/app.bak.
    return re.compile(rf"(?<![\w./~-]){re.escape(root)}(?:(?P<inner>[/\\](?=[^\s\"';&|)]))|(?![\w@+~-]|\.\w))")


def _relative_start(found: re.Match[str]) -> str:
    return "" if found["inner"] else "."
