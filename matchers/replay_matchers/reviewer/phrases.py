"""What a phrase of a spec says that code can be checked against: values, bounds, names, error types and words."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from replay_matchers.reviewer.code.terms import Scalar, number
from replay_matchers.reviewer.words import COUNTS, error_types_in, name_key, speaks_of_failure, words_in

_NUMBER = r"(?:0[xob][\da-fA-F]+|-?(?:\d+(?:[,_]\d{3})*(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?)"
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*\\?)"|“([^”]*)”|(?<!\w)\'([^\']*)\'(?!\w)|`([^`"\']*)`')
_SCALAR = rf'(?:"(?:\\.|[^"\\])*"|{_NUMBER.replace(",", "")})'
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
_BARE_ERROR = re.compile(r"^\W*(?:[Rr]aises |[Tt]hrows )?([A-Z][a-z]+(?:(?:[A-Z][a-z]+)+|$))\b")
_EXAMPLE = re.compile(
    r"\b(?i:e\.g\.|such as|like\b|form\b)|^(?:[^`]*`[^`]*`)*[^`]*`[^`]*(?:<\w+>|\b[A-Z]{3,}\b|…|\.\.\.)"
)
_UNQUOTED: tuple[tuple[re.Pattern[str], Callable[[str], Scalar]], ...] = (
    (_UNQUOTED_CODE, str),
    (re.compile(r"(?<![\w.-])0\d+\b"), str),  # 0001 and 0644
    (re.compile(rf"(?<![\w.-]){_NUMBER}(?![\w-]|\.\d)"), lambda text: _amount(text)),
    (
        re.compile(
            r"(?i)(?<!not )(?<!non-)(?<!never )(?<!\.)\b(true|false|null|none|nil|undefined)\b(?![ -](?:of|match))"
        ),
        lambda word: _WORD_VALUES[word.lower()],
    ),
)


@dataclass(frozen=True)
class Bound:
    holds: Callable[[float], bool]
    limits: tuple[float, ...]


@dataclass(frozen=True)
class Phrase:
    text: str
    values: tuple[Scalar, ...]
    groups: tuple[tuple[Scalar, ...], ...]  # values whose order counts: [1, 2] and f(1, 2)
    fields: tuple[tuple[str, Scalar], ...]  # values under a key: {major: 1}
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
    code = re.sub(r'`([^`]*"[^`]*)`', r"\1", text[:2000])
    code = re.sub(r'(?<=[{,])\s*"(\w+)"\s*:', r" \1:", code)  # a key of JSON is a name, and not a value
    prose, quoted, names = _without_quotes(code)
    types = error_types_in(prose) or (_BARE_ERROR.findall(prose) if is_error else [])
    is_failure = bool(types) or speaks_of_failure(prose)
    prose = re.sub(r"(?i)\b(?:a )?(?:nil|no) err(?:or)?\b", " ", prose)
    for name in types:
        prose = prose.replace(name, " ")
    prose, bound = _without_bound(prose)
    absent = re.findall(r"\b(?:without|no) (--?[a-z][\w-]*)", prose)
    prose, unquoted = _without_values(prose)
    groups = re.findall(rf"(?:\[|\w\()\s*({_SCALAR}(?:\s*,\s*{_SCALAR})+)\s*[\])]", code)
    return Phrase(
        text=text,
        values=(*quoted, *(value for value in unquoted if value not in absent)),
        groups=tuple(tuple(map(_scalar, re.findall(_SCALAR, group))) for group in groups),
        fields=tuple((name_key(key), _scalar(one)) for key, one in re.findall(rf"[{{,]\s*(\w+): ?({_SCALAR})", code)),
        bound=bound,
        error_types=tuple(types),
        is_failure=is_failure,
        names=frozenset(map(name_key, [*names, *_NAME.findall(prose)])),
        words=words_in(prose),
        absent=tuple(absent),
        is_example=bool(_EXAMPLE.search(text[:2000])),
    )


def _without_quotes(text: str) -> tuple[str, list[str], list[str]]:
    """The rest of the text, the quoted values, and the quoted names. Quoted code stays, to be read like prose."""
    values: list[str] = []
    names: list[str] = []

    def take(found: re.Match[str]) -> str:
        inside, is_code = found[found.lastindex or 0], found.lastindex == 4
        if is_code and re.fullmatch(r"[A-Za-z]\w*(?:\(\))?", inside) and inside.lower() not in _WORD_VALUES:
            names.append(inside)
        is_error = bool(error_types_in(inside)) and (is_code or inside.isidentifier())
        if is_error or (is_code and re.fullmatch(rf"{_NUMBER}|\w+|[\[{{].*|[\w:.]+\(.*\)", inside)):
            return f" {inside} "
        values.append(_unescaped(inside))
        return " "

    return _QUOTED.sub(take, text), values, names


def _without_values(prose: str) -> tuple[str, list[Scalar]]:
    values: list[Scalar] = []
    # Between brackets, a comma separates items and not thousands.
    prose = re.sub(r"(?:\[|\w\()[^()[\]]*[\])]", lambda found: found[0].replace(",", ", "), prose)
    for form, read in _UNQUOTED:
        values += map(read, form.findall(prose))
        prose = form.sub(" ", prose)
    return re.sub(r"\[\]|\{\}", " empty ", prose), values


def _unescaped(text: str) -> str:
    return re.sub(r'\\([nrt"\\])', lambda found: {"n": "\n", "r": "\r", "t": "\t"}.get(found[1], found[1]), text)


def _scalar(text: str) -> Scalar:
    return _unescaped(text[1:-1]) if text.startswith('"') else _amount(text)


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
