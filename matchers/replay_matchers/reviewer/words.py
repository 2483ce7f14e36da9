"""Words and names, reduced so that a spec's prose and a test's identifiers can be compared."""

import re
from functools import cache, lru_cache
from typing import Any

COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_STOP_WORDS = """
a an the of to in on at by for from with as is are be been being was it its this that these those and or if when
then than after into has have had do does should must shall will can may returns return returned returning gives
give given get gets yields test tests case cases input inputs output value values result results object params
parameter parameters argument arguments call calls called any some each every all also only just which who whose
where there self t let err e s tc tt want got expected actual very made
"""
# Each row is one meaning, under its first word.
_SYNONYMS = """
invalid bad bogus wrong incorrect illegal
malformed garbage corrupt corrupted broken junk nonsense unparsable unparseable
valid good correct wellformed legal
missing unknown absent nonexistent nope ghost unregistered unrecognized unrecognised unsupported lacks nowhere stranger
empty nothing
blank whitespace
null nil none undefined
expired stale outdated expiry lapsed
duplicate twice repeated dup already twin clash conflict
over above exceed exceeding beyond more larger greater longer bigger past oversize oversized heavier higher huge
under below less fewer shorter smaller short small
remove delete strip trim drop discard
ignore skip exclude omit
keep kept preserve retain unchanged untouched alone stay intact survive unmodified
uppercase upper capital
lowercase lower
directory folder dir
string str text
number numeric int integer float digit
list array slice vec vector
boolean bool
maximum max cap capped clamp limit ceiling
minimum min floor
sort order ordered alphabetical chronological ascending descending
several multiple many
previous earlier prior
equal identical same
refuse reject deny denied
fail failure down outage
sum total
write written wrote
send sent
"""
_KOREAN = {
    "유효하지": "invalid",
    "잘못": "invalid",
    "유효": "valid",
    "올바": "valid",
    "만료": "expired",
    "빈": "empty",
    "비어": "empty",
    "없": "missing",
    "누락": "missing",
    "중복": "duplicate",
    "음수": "negative",
    "초과": "over",
    "토큰": "token",
    "서명": "signature",
    "사용자": "user",
    "문자열": "string",
    "숫자": "number",
    "배열": "list",
    "목록": "list",
    "파일": "file",
    "비밀번호": "password",
    "반환": "",
    "객체": "",
    "입력": "",
    "경우": "",
    "값": "",
}
_NEGATED = {"found": "miss", "exist": "miss", "present": "miss", "known": "miss", "valid": "invalid"}
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_ERROR_TYPE = re.compile(
    r"\b(?:[A-Z]\w*(?:Error|Exception)(?:(?:::|\.)[A-Z]\w*)?|Error::[A-Z]\w*|Err[A-Z]\w*)\b", re.ASCII
)
_FAILURE = re.compile(
    r"(?i)\b(?:errors?|err|throws?|raises?|fails?|failure|reject(?:s|ed)?|panics?|exceptions?|refuse[sd]|non-?zero)\b"
    r"|\b(?:exits?|status)(?: with)?(?: (?:code|status))? [1-9]\d?\d?\b(?<! [2-5]\d\d)|에러|오류|예외|실패"
)


@cache
def _stemmer() -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer("english")


@cache
def _meanings() -> dict[str, str]:
    rows = [_stemmer().stemWords(row.split()) for row in _SYNONYMS.splitlines()]
    return {stem: row[0] for row in rows for stem in row}


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(_STOP_WORDS.split())


@lru_cache(maxsize=65536)
def words_in(text: str) -> frozenset[str]:
    """Stems, with synonyms merged. "not empty" and "non-empty" become the one word "!empty"."""
    text = re.sub(r"(?i)\b(left out|leaves? out)\b", "ignore", text)
    pieces = [piece.lower() for piece in _PIECE.findall(re.sub(r"n't\b|(?<=does)nt", " not", text[:2000]))]
    pieces = [piece for piece in pieces if len(piece) > 1 or not piece.isascii()]
    words, negated = set(), False
    for piece in pieces:
        if piece in ("not", "non", "no", "without", "never"):
            negated = True
            continue
        if "가" <= piece[0] <= "힣":  # endings vary, and the first syllables carry the meaning
            piece = next((word for start, word in _KOREAN.items() if piece.startswith(start)), piece[:2])
        if piece and piece not in _stop_words():
            stem = _stemmer().stemWord(re.sub(r"(?<=\w{5})als?$", "", piece))  # withdrawal is withdraw
            stem = _meanings().get(stem, stem)
            words.add(_NEGATED.get(stem, f"!{stem}") if negated else stem)
            negated = False
    return frozenset(words)


@lru_cache(maxsize=65536)
def name_key(name: str) -> str:
    """The same for validateToken, validate_token and ValidateToken, and for a script with or without its folder."""
    last = re.split(r"::|[.#/]", re.sub(r"\.(?:sh|bash)$", "", name))[-1]
    return re.sub(r"[\W_]", "", last).lower()


def error_types_in(text: str) -> list[str]:
    return _ERROR_TYPE.findall(text) or re.findall(
        r"\b(?:[Rr]aises?|[Tt]hrows?|Err\() ?(?:an? )?((?:[A-Z][a-z]+){2,})\b", text
    )


def speaks_of_failure(text: str) -> bool:
    return bool(_FAILURE.search(re.sub(r"(?i)\b(?:no|nil|without(?: an?)?|never|not) \w+", "", text)))
