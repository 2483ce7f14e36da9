"""Bytes as editors save them, to text with Unix line ends."""

import codecs

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(content: bytes | str) -> str:
    """Bytes that are not UTF-8, and lone surrogates, are replaced: test files hold them on purpose."""
    if isinstance(content, bytes):
        encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8")
        content = content.decode(encoding, "replace")
    return content.encode(errors="replace").decode().lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
