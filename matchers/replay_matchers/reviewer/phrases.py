"""What a phrase of a spec says that code can be checked against: values, bounds, names, error types and words."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from replay_matchers.reviewer.code.terms import Scalar, number
from replay_matchers.reviewer.words import COUNTS, error_types_in, name_key, speaks_of_failure, words_in

_NUMBER = r"(?:0[xob][\da-fA-F]+|-?\d+(?:[,_]\d{3})*(?:\.\d+)?)"
_QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”|(?<!\w)\'([^\']*)\'(?!\w)|`([^`"\']*)`')
_WORD_VALUES: dict[str, Scalar] = {"true": True, "false": False, **dict.fromkeys(("null", "none", "nil", "undefined"))}
_AMOUNT = rf"(?:{_NUMBER}|\b(?:{'|'.join(COUNTS)})\b)"
_BOUNDS: tuple[tuple[str, Callable[[float, float], bool]], ...] = (
    (r"(?:at least|>=|≥|not? (?:be )?(?:less|fewer|shorter) than) ?(#)|(#)(?: \w+)? or (?:more|\w+er)\b", operator.ge),
    (r"(?:at most|up to|<=|≤|not? (?:be )?(?:more|longer|greater) than|not exceed) ?(#)", operator.le),
    (r"(?:(?:less|fewer|shorter|smaller|lower|lighter|younger) than|under|below|within|<) ?(#)", operator.lt),
    (r"(?:(?:more|\w+er) than|over|above|exceed(?:s|ing)?|beyond|>) ?(#)", operator.gt),
)
# Flags, versions, assignments, paths, and endings such as the one in FILE.bak.
_UNQUOTED_CODE = re.compile(
    r"(?<![\w-])--?[a-z][\w-]*|\bv?\d+(?:\.\d+){2,}\S*\b|\b\w+=\w+|(?<=[A-Z]{3})(?:\.\w+)+"
    r"|(?<![\w/.])/[\w.-]+(?:/[\w.-]*\w)*"
)
_NAME = re.compile(r"\b[A-Za-z]\w*(?:_|[a-z][A-Z]|::|\.(?=[A-Z]))[\w:]+")
_PLACEHOLDER = re.compile(r"<\w+>|\b[A-Z]{3,}\b(?:=value)?|…|\.\.\.")


@dataclass(frozen=True)
class Bound:
    holds: Callable[[float], bool]
    limits: tuple[float, ...]


@dataclass(frozen=True)
class Phrase:
    text: str
    values: tuple[Scalar, ...]
    bound: Bound | None
    error_types: tuple[str, ...]
    is_failure: bool
    names: frozenset[str]  # the keys of identifiers such as next_page
    words: frozenset[str]
    absent: tuple[str, ...]  # flags that must not be given
    is_example: bool  # its values stand for others like them


@lru_cache(maxsize=4096)
def phrase_of(text: str, *, is_error: bool = False) -> Phrase:
    """With `is_error`, a leading name such as NotFound is an error type."""
    values: list[Scalar] = []
    names: list[str] = []
    is_example = bool(re.search(r"(?i)\be\.g\.|such as|\blike\b|\bform\b", text))

    def take(found: re.Match[str]) -> str:
        nonlocal is_example
        inside = found[found.lastindex or 0]
        is_code = found.lastindex == 4
        if is_code and re.fullmatch(r"[A-Za-z]\w*(?:\(\))?", inside) and inside.lower() not in _WORD_VALUES:
            names.append(inside)
        elif not (is_code and re.fullmatch(rf"{_NUMBER}|\w+|[\[{{].*|[\w:.]+\(.*\)", inside)):
            is_example |= is_code and bool(_PLACEHOLDER.search(inside))
            if not error_types_in(inside):
                values.append(inside.replace("\\r", "\r").replace("\\n", "\n").replace("\\t", "\t"))
                return " "
        return f" {inside} "

    prose = _QUOTED.sub(take, re.sub(r'`([^`]*"[^`]*)`', r"\1", text[:2000]))
    types = error_types_in(prose) or re.findall(
        r"^\W*(?:[Rr]aises |[Tt]hrows )?([A-Z][a-z]+(?:(?:[A-Z][a-z]+)+|$))\b" if is_error else "$^.", prose
    )
    is_failure = bool(types) or speaks_of_failure(prose)
    prose = re.sub(r"(?i)\b(?:a )?(?:nil|no) err(?:or)?\b", " ", prose)
    for name in types:
        prose = prose.replace(name, " ")
    prose, bound = _without_bound(prose)
    absent = re.findall(r"\b(?:without|no) (--?[a-z][\w-]*)", prose)
    values += (found for found in _UNQUOTED_CODE.findall(prose) if found not in absent)
    prose = _UNQUOTED_CODE.sub(" ", prose)
    bare_number = rf"(?<![\w.-]){_NUMBER}(?![\w-]|\.\d)"
    values += re.findall(r"(?<![\w.-])0\d+\b", prose)  # 0001 is a text
    prose = re.sub(r"(?<![\w.-])0\d+\b", " ", prose)
    values += map(_amount, re.findall(bare_number, prose))
    keywords = r"(?i)(?<!not )(?<!non-)(?<!never )(?<!\.)\b(true|false|null|none|nil|undefined)\b(?![ -](?:of|match))"
    values += (_WORD_VALUES[word.lower()] for word in re.findall(keywords, prose))
    prose = re.sub(r"\[\]|\{\}", " empty ", re.sub(keywords, " ", re.sub(bare_number, " ", prose)))
    keys = frozenset(map(name_key, [*names, *_NAME.findall(prose)]))
    return Phrase(
        text, tuple(values), bound, tuple(types), is_failure, keys, words_in(prose), tuple(absent), is_example
    )


def _amount(text: str) -> float:
    if text in COUNTS:
        return COUNTS.index(text)
    value = number(text.replace(",", "")).value
    return value if isinstance(value, int | float) else 0


def _without_bound(prose: str) -> tuple[str, Bound | None]:
    span = re.search(
        rf"(outside (?:of )?(?:the range )?)?(between |from )?({_NUMBER})( and | to |\.\.=?|[-–])({_NUMBER})", prose
    )
    if span and (span[1] or span[2] or span[4] == " to " or re.search(r"range|within|must|\.\.", prose)):
        low, high, outside = _amount(span[3]), _amount(span[5]), bool(span[1])
        return prose.replace(span[0], " "), Bound(lambda value: (low <= value <= high) is not outside, (low, high))
    for form, holds in _BOUNDS:
        if found := re.search(rf"(?<!\w)(?:{form.replace('#', _AMOUNT)})", prose):
            limit = _amount(found[found.lastindex or 0])
            return prose.replace(found[0], " "), Bound(lambda value: holds(value, limit), (limit,))  # noqa: B023
    return prose, None
