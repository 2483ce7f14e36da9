"""The shell commands that check something: `test`, `grep`, `diff`, bats-assert and shunit2."""

import re

from replay_matchers.reviewer.code.terms import FALSE, Kind, Term, literal, make, name, op

STATUS = name("?")
_COMPARISONS = {
    **dict.fromkeys(("=", "==", "-eq"), "=="),
    **dict.fromkeys(("!=", "-ne"), "!="),
    **dict.fromkeys(("<", "-lt"), "<"),
    **dict.fromkeys(("<=", "-le"), "<="),
    **dict.fromkeys((">", "-gt"), ">"),
    **dict.fromkeys((">=", "-ge"), ">="),
    "=~": "contains",
}


def assign(variable: str, value: Term) -> Term:
    return make(Kind.ASSIGN, name(variable), value, text="global")


def succeeded(call: Term) -> Term:
    """A command as a condition. Running it sets `$?`."""
    return op("==", assign(STATUS.text, op("status", call)), literal(0))


def _operator(word: Term) -> str:
    word = word.parts[0] if word.is_op("operator") else word
    return word.value if word.kind is Kind.LITERAL and isinstance(word.value, str) else ""


def test_condition(words: list[Term]) -> Term:
    """The words between `[` and `]`."""
    for spellings, joiner in ((("||", "-o"), "or"), (("&&", "-a"), "and")):
        for index, word in enumerate(words):
            if index > 1 and _operator(word) in spellings:
                return op(joiner, test_condition(words[:index]), test_condition(words[index + 1 :]))
    if not words:
        return op("not", op("not", FALSE))
    first = _operator(words[0])
    if first == "!":
        return op("not", test_condition(words[1:]))
    if len(words) > 2 and _operator(words[1]) in _COMPARISONS:
        return op(_COMPARISONS[_operator(words[1])], words[0], words[2] if len(words) == 3 else op("text", *words[2:]))
    if first == "-z" and len(words) == 2:
        return op("==", words[1], literal(""))
    if first in ("-n", "-s") or len(words) == 1:
        return op("!=", words[-1], literal(""))
    return op("holds", name("exists"), *words[1:])


def search(program: str, words: list[Term], inputs: list[Term]) -> Term:
    operands = [word for word in words if not _operator(word).startswith("-")]
    flags = "".join(_operator(word) for word in words if re.fullmatch(r"-\w+", _operator(word)))
    if program in ("diff", "cmp") or "c" in flags or "o" in flags or not operands:
        return op("holds", *operands, *inputs)
    found = op("contains", op("other", *operands[1:], *inputs), operands[0])
    return op("not", found) if "v" in flags else found


def assertion(program: str, words: list[Term]) -> Term | None:
    """An assertion from a library. Those that look like `assertEquals a b` are read as in any other language."""
    if not re.match(r"assert|refute", program):
        return None
    operands = [word for word in words if not re.fullmatch(r"--?[a-z]+", _operator(word))]
    condition: Term
    match program.removeprefix("assert").removeprefix("refute"):
        case "_success":
            condition = op("==", name("status"), literal(0))
        case "_failure":
            condition = op("==", name("status"), operands[0]) if operands else op("!=", name("status"), literal(0))
        case "_output" | "_line" | "_stderr" | "_stderr_line":
            is_partial = len(operands) < len(words)
            compared = op("contains" if is_partial else "==", name("output"), *operands[-1:])
            condition = compared if operands else op("!=", name("output"), literal(""))
        case "" if words and _operator(words[0]) in ("[", "test"):
            condition = test_condition([word for word in words[1:] if _operator(word) != "]"])
        case "True" | "False" if words:
            condition = op("==" if program == "assertTrue" else "!=", words[-1], literal(0))
        case _:
            # shunit2 takes its message first.
            has_message = len(words) == 3 and "_" not in program
            return make(Kind.CALL, name(program), *words[has_message:], text="assertion")
    return make(Kind.ASSERT, op("not", condition) if program.startswith("refute") else condition)
