"""What the values in a test show of themselves, in the words that a spec would use for them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from replay_matchers.reviewer.code.terms import Scalar
from replay_matchers.reviewer.words import COUNTS

_NUMERAL = re.compile(r"[+-]?\d{1,18}(?:\.\d{1,18})?")
_LARGE = 50
_OF_TEXT = {
    "empty": r"\A\Z",
    "whitespace surrounding padded": r"\A\s|\s\Z",
    "whitespace leading": r"\A\s",
    "whitespace trailing": r"\s\Z",
    "whitespace": r"\t",
    "space": r" ",
    "whitespace several consecutive row run": r"\S\s\s+\S",
    "consecutive": r"([^\w\s])\1",
    "uppercase": r"\A[^a-z]*[A-Z][^a-z]*\Z|\b[A-Z]{2}",
    "mixed": r"[a-z][A-Z]|[A-Z][a-z].*[A-Z]",
    "lowercase": r"\A[^A-Z]*[a-z][^A-Z]*\Z",
    "unicode !ascii multibyte": r"[^\x00-\x7f]",
    "accented diacritic": r"[À-ɏ]",
    "emoji": r"[☀-➿\U0001f300-\U0001faff]",
    "punctuation special symbol": r"[!?;&%$*()]",
    "comma": r",",
    "duplicate": r"\b(\w{1,20})\b.{1,40}\b\1\b",
    "relative": r"\A(?:\./|\w+/)",
    "quote": r"[\"']",
    "escape backslash": r"\\|\"\"",
    "newline multiline": r"\n",
    "crlf windows": r"\r\n",
    "comment": r"(?:\A|\s)(?:#|//) ?[a-z]{3,}\b(?<![0-9a-f]{3})",
    "slash trailing": r"./\Z",
    "absolute": r"\A/",
    "parent traversal": r"(?:\A|/)\.\.(?:/|\Z)",
    "hidden dotfile": r"(?:\A|/)\.\w",
    "url": r"\A\w+://",
    "percent encoded": r"%[0-9A-Fa-f]{2}",
    "wildcard glob": r"\*",
    "dot dotted nested": r"[a-z]\.[a-z]",
    "parentheses": r"\(.*\)",
    "colon": r":",
    "digit bare": r"\A\d+\Z",
    "negative minus": r"\A-\d",
    "blank paragraph": r"\n\n",
    "tab": r"\t",
    "fraction decimal": r"\d\.\d",
    "option flag": r"\A--?[a-z]",
    "date": r"\d{4}-\d\d-\d\d",
    "!numeric !integer": r"\A[a-z/ ]+\Z",
}
# What a spec calls a value that the test has used before, and one that it has not.
SEEN_BEFORE = "duplicate existing stored taken same present known registered"
NOT_SEEN_BEFORE = "missing !stored !set !seen unseen"


def number_in(value: Scalar) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMERAL.fullmatch(value) else None
    return None if value is None or isinstance(value, bool) else value


def traits_of(value: Scalar) -> Iterator[str]:
    if value is None:
        yield "null missing"
    elif isinstance(value, bool):
        yield "boolean"
    elif (number := number_in(value)) is not None:
        yield "number zero" if number == 0 else "number negative" if number < 0 else "number positive"
        yield "fraction decimal" * (number != round(number, 0)) + " high large huge" * (number > _LARGE)
    if isinstance(value, str):
        yield "string" + " long" * (len(value) > _LARGE) + " single" * (len(value) == 1)
        yield _traits_of_text(value[:500])


@lru_cache(maxsize=16384)
def _traits_of_text(text: str) -> str:
    return " ".join(trait for trait, form in _OF_TEXT.items() if re.search(form, text))


def counts_in(value: Scalar) -> set[str]:
    """How many letters and digits a text has, and how many parts, in words."""
    sizes = [len(re.findall(form, value)) for form in (r"[^\W_]", r"[^\W_]+")] if isinstance(value, str) else []
    return {COUNTS[size] for size in sizes if 1 < size < len(COUNTS)}


def relations(now: Sequence[Scalar], before: Sequence[Scalar]) -> Iterator[str]:
    """How the arguments of a call stand to each other, and to the values that set the scene."""
    texts, known = (
        [one for one in values if isinstance(one, str) and one[:1] not in ("", "/")] for values in (now, before)
    )
    if len(set(now)) < len(now):
        yield "identical equal same duplicate"
    if texts and known and not any(text.startswith("-") for text in texts):
        is_known = texts[0] in known or any(re.match(rf"{re.escape(texts[0])}\W", other) for other in known)
        yield SEEN_BEFORE if is_known else NOT_SEEN_BEFORE
    numbers, earlier = ([n for one in values if (n := number_in(one))] for values in (now, before))
    if numbers and earlier:
        if numbers[-1] in earlier:
            yield "exactly whole entire remaining equal"
        else:
            yield "over " * (numbers[-1] > min(earlier)) + "under within partial" * (numbers[-1] < max(earlier))
