"""The shapes of values that can vary by themselves. Finding one decides nothing: see `likeness`."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from replay.engine.bindings import Names
from replay.engine.spans import find_spans
from replay.engine.times import CLOCK, MOMENT

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_UNIT = r"(?:[nµum]?s|secs?|seconds?|milliseconds?)"
_SHAPES = {
    "uuid": UUID,
    "time": f"{MOMENT}|{CLOCK}",
    "id": r"(?:toolu|srvtoolu|msg|req)_[A-Za-z0-9_]{12,64}|a[0-9a-f]{16}",
    "temp": r"tmp\.[A-Za-z0-9]{6,10}|pytest-of-[\w.-]{1,64}/pytest-\d{1,9}(?:/popen-gw\d{1,3})?(?:/\w{1,40}\d)?",
    "duration": rf"(?:\d{{1,4}}m ?)?\d{{1,9}}(?:\.\d{{1,9}})? ?{_UNIT}|(?<=duration_ms[: ]) ?\d{{1,9}}(?:\.\d{{1,9}})?",
    "code": r"[12]\d{9}\.\d{1,9}|[0-9a-f]{7,40}",
}
_SECRET = r"\[\[(?:live-)?secret-\d+\]\]"
_TEMP_NAME = re.compile(r"/+(?!pytest-of-)([\w.-]{4,255})")


class Token(NamedTuple):
    kind: str  # empty for plain text
    text: str
    places: frozenset[str] = frozenset()


@cache
def _shapes() -> re.Pattern[str]:
    shapes = "|".join(f"(?P<{kind}>{shape})" for kind, shape in _SHAPES.items())
    return re.compile(rf"(?P<secret>{_SECRET})|(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:{shapes})(?![A-Za-z0-9])")


def tokens_in(line: str, names: Names) -> list[Token]:
    """Plain text and values in turn. Joined, they give the line."""
    tokens: list[Token] = []
    position = 0
    spans = find_spans(line, names)
    for index, (start, end) in enumerate(spans):
        tokens += _shaped(line[position:start])
        tokens.append(Token("place", line[start:end], names[line[start:end]]))
        position = end
        limit = spans[index + 1][0] if index + 1 < len(spans) else len(line)
        name = _TEMP_NAME.match(line, end, limit) if "tmp" in tokens[-1].places else None
        if name and not _holds_value(name[1]):
            # macOS ends TMPDIR with a slash, so scripts print two.
            tokens[-1] = tokens[-1]._replace(text=line[start : name.start(1)])
            tokens += [Token("", ""), Token("temp", name[1].rstrip("."))]
            position = name.start(1) + len(tokens[-1].text)
    return [*tokens, *_shaped(line[position:])]


def _holds_value(name: str) -> bool:
    return any(found.lastgroup in ("uuid", "time") for found in _shapes().finditer(name))


def _shaped(text: str) -> Iterator[Token]:
    position = 0
    for found in _shapes().finditer(text):
        yield Token("", text[position : found.start()])
        yield Token(found.lastgroup or "", found[0])
        position = found.end()
    yield Token("", text[position:])


def values_in(text: str, *kinds: str) -> set[str]:
    return {found[0] for found in _shapes().finditer(text) if found.lastgroup in kinds}


def are_temp_names(one: str, other: str, *, printed: bool) -> bool:
    """Whether two names came from one template, as opposed to being two names that somebody chose."""
    if all(re.match(r"\.?tmp(?:[.-]?\w{6,})|pytest-of-|claude-\d+$", name) for name in (one, other)):
        return os.path.splitext(one)[1] == os.path.splitext(other)[1] or one.startswith("tmp.")
    words, other_words = (re.split(r"[.-]", name) for name in (one, other))
    if len(words) != len(other_words):
        return False
    return all(a == b or _are_random(a, b, printed) for a, b in zip(words, other_words, strict=True))


def _are_random(one: str, other: str, printed: bool) -> bool:
    if one.isdigit() and other.isdigit():
        return printed and min(len(one), len(other)) >= 3  # a process id
    changed = sum(a != b for a, b in zip(one, other, strict=False))
    return (
        len(one) == len(other) >= 6
        and changed >= 4
        and bool(re.search(r"\d|[a-z][A-Z]|[A-Z]{2}[a-z]", f"{one} {other}"))
    )
