"""Short, safe spellings of values for messages."""

import json
import re
from collections.abc import Mapping

# Control characters, and the marks that reverse the direction of text or break lines.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out whatever a terminal would act on. Newlines and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def spell(value: object, limit: int = 60) -> str:
    """A value as JSON on one line, with each string cut to `limit`."""
    if isinstance(value, str):
        return printable(json.dumps(shorten(value, limit), ensure_ascii=False))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{spell(key, limit)}: {spell(item, limit)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(spell(item, limit) for item in value) + "]"
    if value is None or isinstance(value, bool | int | float):
        return json.dumps(value)
    return printable(repr(value))


def spell_call(tool: object, args: Mapping[str, object] | None, limit: int = 60) -> str:
    name = printable(tool) if isinstance(tool, str) else spell(tool)
    if args is None:
        return name
    parts = (f"{printable(key)}={shorten(spell(value, limit), 2 * limit)}" for key, value in args.items())
    return f"{name}({', '.join(parts)})"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
