"""Putting a value into a shell command so that it stays one word."""

import re

_TOKEN = re.compile(r"""\\.|(?<!<)<<-?[ \t]*["'\\]?(\w+)["']?|\$\(|(?<!\S)#[^\n]*|["'()\n]""", re.DOTALL)
_SPECIAL = {"": re.compile(r"""[ \t"'\\$`&;|<>()*?\[\]{}!#]"""), '"': re.compile(r'["\\$`]')}
_HERE = "<<"


def quoted_at(command: str, position: int, value: str) -> str:
    context = _context(command[:position])
    if context == _HERE:
        return value
    if context == "'":
        return value.replace("'", "'\\''")
    return _SPECIAL[context].sub(r"\\\g<0>", value)


def _context(before: str) -> str:
    """The quote that is open at the end of the text, or _HERE inside a here-document."""
    stack, delimiters, position = [""], [], 0
    while found := _TOKEN.search(before, position):
        token, position, quoted = found[0], found.end(), stack[-1] == '"'
        if token == "$(" or (token == "(" and not quoted):
            stack.append("")
        elif quoted:
            if token == '"':
                stack.pop()
            elif token[0] != "\\":
                position = found.start() + 1
        elif token == '"':
            stack.append(token)
        elif token == "'":
            if not (position := before.find("'", position) + 1):
                return token
        elif token == ")" and len(stack) > 1:
            stack.pop()
        elif found[1]:
            delimiters.append(found[1])
        while token == "\n" and not quoted and delimiters:
            end = re.compile(rf"^\t*{delimiters.pop(0)}$", re.MULTILINE).search(before, position)
            if end is None:
                return _HERE
            position = end.end()
    return stack[-1]
