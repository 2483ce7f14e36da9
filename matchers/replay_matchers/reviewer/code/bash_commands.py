"""The shell commands that check something: `test`, `grep`, `diff`, bats-assert and shunit2."""

import re

from replay_matchers.reviewer.code.folding import fold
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
_FILE_TESTS = {"-d": "directory", "-L": "symlink", "-h": "symlink", "-x": "executable", "-f": "file"}
_LAUNCHERS = ("bash", "sh", "command", "exec", "env")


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
        right = words[2] if len(words) == 3 else op("text", *words[2:])
        return fold(op(_COMPARISONS[_operator(words[1])], words[0], right))
    if first == "-z" and len(words) == 2:
        return op("==", words[1], literal(""))
    if first == "-s":
        return op("not", op("==", op("other", name("contents"), words[-1]), literal("")))
    if first == "-n" or len(words) == 1:
        return op("not", op("==", words[-1], literal("")))
    return op("holds", name(f"{_FILE_TESTS.get(first, '')} exists"), *words[1:])


def condition_in(program: str, words: list[Term], inputs: list[Term]) -> Term | None:
    """What a command checks, if checking is its job."""
    if program in ("test", "["):
        return test_condition([word for word in words if _operator(word) != "]"])
    return _search(program, words, inputs) if program in ("grep", "egrep", "diff", "cmp") else None


def resolve_command(callee: Term, words: list[Term]) -> tuple[Term, list[Term]]:
    """The program that a command runs, whether it is given by name, by path, in a variable or after `bash`."""
    while (callee.text or _operator(callee)) in _LAUNCHERS and words and not _operator(words[0]).startswith("-"):
        callee, *words = words
    last = callee
    while last.is_op("text", "variable") and last.parts:
        last = last.parts[-1]
    program = _operator(last).rpartition("/")[2]
    return name(program) if program else callee, words


def _search(program: str, words: list[Term], inputs: list[Term]) -> Term:
    end = next((index for index, word in enumerate(words) if _operator(word) == "--"), len(words))
    operands = [*(word for word in words[:end] if not _operator(word).startswith("-")), *words[end + 1 :]]
    flags = "".join(_operator(word) for word in words[:end] if re.fullmatch(r"-\w+", _operator(word)))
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
        case "" if words and (checked := condition_in(_operator(words[0]), words[1:], [])):
            condition = checked
        case "True" | "False" if words:
            condition = op("==" if program == "assertTrue" else "!=", words[-1], literal(0))
        case _:
            # shunit2 takes its message first.
            has_message = len(words) == 3 and "_" not in program
            return make(Kind.CALL, name(program), *words[has_message:], text="assertion")
    return make(Kind.ASSERT, op("not", condition) if program.startswith("refute") else condition)
