"""What a phrase of a spec says that code can be checked against: values, bounds, error types and words."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from replay_matchers.reviewer.code.terms import Scalar
from replay_matchers.reviewer.words import error_types_in, speaks_of_failure, words_in

_NUMBER = r"-?\d+(?:[,_]\d{3})*(?:\.\d+)?"
_QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”|(?<!\w)\'([^\']*)\'(?!\w)|`([^`"\']*)`')
_WORD_VALUES: dict[str, Scalar] = {"true": True, "false": False, **dict.fromkeys(("null", "none", "nil", "undefined"))}
_BOUNDS: tuple[tuple[str, Callable[[float, float], bool]], ...] = (
    (r"at least|>=|≥|not? (?:be )?(?:less|fewer|shorter) than", operator.ge),
    (r"at most|up to|<=|≤|not? (?:be )?(?:more|longer|greater) than|not exceed", operator.le),
    (
        r"(?:more|greater|longer|larger|higher|older|heavier|wider|bigger) than|over|above|exceed(?:s|ing)?|beyond|>",
        operator.gt,
    ),
    (r"(?:less|fewer|shorter|smaller|lower|lighter) than|under|below|<", operator.lt),
)


@dataclass(frozen=True)
class Phrase:
    text: str
    values: tuple[Scalar, ...]
    in_bounds: Callable[[float], bool] | None
    error_types: tuple[str, ...]
    is_failure: bool
    words: frozenset[str]
    absent: tuple[str, ...]  # flags that must not be given


@lru_cache(maxsize=4096)
def phrase_of(text: str) -> Phrase:
    values: list[Scalar] = []

    def take(found: re.Match[str]) -> str:
        inside = found[found.lastindex or 0]
        is_code = found.lastindex == 4 and (re.fullmatch(rf"{_NUMBER}|\w+|[\[{{].*", inside) or "(" in inside)
        if is_code or error_types_in(inside):
            return f" {inside} "
        values.append(inside.replace("\\n", "\n").replace("\\t", "\t"))
        return " "

    prose = _QUOTED.sub(take, text[:2000].replace('`"', '"').replace('"`', '"'))
    types = error_types_in(prose)
    is_failure = bool(types) or speaks_of_failure(prose)
    prose = re.sub(r"(?i)\b(?:a )?(?:nil|no) err(?:or)?\b", " ", prose)
    prose, in_bounds = _without_bounds(
        re.sub(r"(?<=than )zero|(?<=least )zero", "0", prose).replace("least one", "least 1")
    )
    # Code that is not quoted: flags, versions, assignments, paths, and endings such as the one in FILE.bak.
    code = r"(?<![\w-])--?[a-z][\w-]*|\bv?\d+(?:\.\d+){2,}\S*\b|\b\w+=\w+|(?<=[A-Z]{3})(?:\.\w+)+"
    code += r"|(?<![\w/.])/[\w.-]+(?:/[\w.-]*\w)*"
    absent = re.findall(r"\b(?:without|no) (--?[a-z][\w-]*)", prose)
    values += (found for found in re.findall(code, prose) if found not in absent)
    prose = re.sub(code, " ", prose)
    bare_number = rf"(?<![\w.-]){_NUMBER}(?![\w-]|\.\d)"
    values += (float(re.sub("[,_]", "", number)) for number in re.findall(bare_number, prose))
    keywords = r"(?i)(?<!not )(?<!non-)(?<!never )\b(true|false|null|none|nil|undefined)\b"
    values += (_WORD_VALUES[word.lower()] for word in re.findall(keywords, prose))
    prose = re.sub(r"\[\]|\{\}", " empty ", re.sub(keywords, " ", re.sub(bare_number, " ", prose)))
    for name in types:
        prose = prose.replace(name, " ")
    return Phrase(text, tuple(values), in_bounds, tuple(types), is_failure, words_in(prose), tuple(absent))


def _without_bounds(prose: str) -> tuple[str, Callable[[float], bool] | None]:
    def number(text: str) -> float:
        return float(re.sub("[,_]", "", text))

    span = re.search(
        rf"(outside (?:of )?(?:the range )?)?(?:between |from )?({_NUMBER})(?: and | to |\.\.=?|[-–])({_NUMBER})", prose
    )
    if span and (span[1] or re.search(r"between|range|within|must|\.\.", prose)):
        low, high, outside = number(span[2]), number(span[3]), bool(span[1])
        return prose.replace(span[0], " "), lambda value: (low <= value <= high) is not outside
    for form, holds in _BOUNDS:
        if found := re.search(rf"(?<!\w)(?:{form}) ?({_NUMBER})", prose):
            bound = number(found[1])
            return prose.replace(found[0], " "), lambda value: holds(value, bound)  # noqa: B023  # it returns at once
    return prose, None
