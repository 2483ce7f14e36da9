"""The one-line forms that Markdown and data share."""

import re

from replay_matchers.reviewer.spec.model import Behavior, Export
from replay_matchers.reviewer.words import error_types_in, speaks_of_failure

_MODIFIERS = frozenset({"export", "default", "async", "pub", "public", "static", "abstract", "declare"})
_KEYWORDS = {
    **dict.fromkeys(("function", "def", "fn", "func"), "function"),
    **dict.fromkeys(("interface", "type", "struct", "trait"), "type"),
    **dict.fromkeys(("const", "let", "var"), "variable"),
    "class": "class",
    "enum": "enum",
}
_NAME = re.compile(r"[^\W\d][\w$-]*(?:(?:\.|::|#)[^\W\d][\w$-]*)*")


def export_in(text: str, kind: str = "") -> Export | None:
    signature = (re.findall(r"`([^`]+)`", text) or [text.strip("* ")])[0].strip()
    rest = signature.removeprefix("./")
    while (word := rest.partition(" ")[0]) in _MODIFIERS | _KEYWORDS.keys() and " " in rest:
        kind, rest = kind or _KEYWORDS.get(word, ""), rest.partition(" ")[2].lstrip()
    rest = re.sub(r"^\([^()]*\) +", "", rest)  # a Go receiver
    if not (name := _NAME.match(rest)):
        return None
    is_type = name[0][0].isupper() and "(" not in rest.partition("{")[0]
    return Export(name[0], kind or ("type" if is_type else "function"), signature)


def behavior_in(text: str, category: str = "") -> Behavior:
    """An arrow inside backticks is part of the code, unless there is no other."""
    hidden = re.sub(r"`[^`]*`", lambda found: "x" * len(found[0]), text)
    arrow = next(filter(None, (re.search(form, one) for one in (hidden, text) for form in ("→|⇒", "->|=>"))), None)
    given, outcome = (text[: arrow.start()], text[arrow.end() :]) if arrow else (text, "")
    return Behavior(given.strip(), outcome.strip(), category or category_of(outcome or given))


def category_of(outcome: str) -> str:
    return "error" if error_types_in(outcome) or speaks_of_failure(outcome) else "success"


def named_category(text: str) -> str:
    forms = {
        "edge": r"edge|boundar|corner|경계|엣지",
        "error": r"error|fail|exception|에러|오류|실패|예외",
        "success": r"success|happy|normal|정상|성공",
    }
    return next((category for category, form in forms.items() if re.search(form, text.lower())), "")


def is_nothing(text: str) -> bool:
    return text.strip(" .*_`()").lower() in ("", "none", "n/a", "-", "없음", "해당 없음")
