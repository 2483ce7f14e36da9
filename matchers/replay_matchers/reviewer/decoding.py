"""Bytes as editors save them, to text with Unix line ends."""

import codecs

from replay_matchers.reviewer.errors import ReviewError

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(content: bytes | str, file: str, *, lenient: bool = False) -> str:
    """With `lenient`, bytes that are not UTF-8 are replaced: test files hold such bytes on purpose."""
    if isinstance(content, bytes):
        encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8")
        try:
            content = content.decode(encoding, "replace" if lenient else "strict")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ReviewError(file, f"this is not {encoding.upper()} text; save the file as UTF-8", line) from None
    if "\0" in content and not lenient:
        line = content.count("\n", 0, content.index("\0")) + 1
        raise ReviewError(file, "this is not UTF-8 text; save the file as UTF-8", line)
    return printable(content).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Without lone surrogates, which JSON and Python escapes can spell and no file or terminal accepts."""
    return text.encode(errors="replace").decode()
