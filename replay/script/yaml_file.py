"""Reads a YAML script. Only what JSON would also take for a number, a boolean or null stops being text."""

import codecs
import json
import re
from pathlib import Path

import yaml

from replay.script.tree import MAX_DEPTH, Items, Leaf, Node, Pairs, Scalar, ScriptError
from replay_proxy.errors import reason_for

MAX_VALUES = 200_000  # aliases can multiply a small file

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_WORDS: dict[str, Scalar] = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTE_ADVICE = 'Put quotes round a value that starts with a placeholder: "{{workspace}}/a.txt"'
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def from_yaml(path: Path) -> Node:
    text = _read(path)
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, path, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ScriptError(f"{path}:{line}", "there is a control character here. Is the file text?") from None
    except RecursionError:
        raise ScriptError(str(path), f"it is nested more than {MAX_DEPTH} deep.") from None
    return Items(str(path), ()) if root is None else _Converter(path).convert(root, 0)


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ScriptError(str(path), f"cannot read the script: {reason_for(error)}.") from None
    try:
        return content.decode(next((name for bom, name in _BOMS.items() if content.startswith(bom)), "utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ScriptError(f"{path}:{line}", "this is not UTF-8. Save the file as UTF-8.") from None


def _explained(error: yaml.MarkedYAMLError, path: Path, text: str) -> ScriptError:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    problem = f"this is not valid YAML: {error.problem}."
    if re.search(r"(:|-)\s+\{\{", line):
        problem += f" {_QUOTE_ADVICE}"
    elif "\t" in line:
        problem += " Use spaces, not tabs."
    elif "mapping values" in problem:
        problem += " Put quotes round text that holds a colon, and check the indentation."
    elif error.context_mark and error.context_mark.line != number:
        problem += f" The part that it belongs to starts on line {error.context_mark.line + 1}."
    return ScriptError(f"{path}:{number + 1}", problem)


class _Converter:
    def __init__(self, path: Path) -> None:
        self._path, self._values = path, 0

    def convert(self, node: yaml.Node, depth: int) -> Node:
        where = f"{self._path}:{node.start_mark.line + 1}"
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise ScriptError(where, f"a script may be {MAX_DEPTH} levels deep and hold {MAX_VALUES:,} values.")
        if not node.tag.startswith("tag:yaml.org"):
            raise ScriptError(where, f"YAML takes {node.tag} for a tag. Put quotes round text that starts with !.")
        if isinstance(node, yaml.ScalarNode):
            return Leaf(where, node.value if node.style else _plain(node.value), node.value)
        if isinstance(node, yaml.SequenceNode):
            return Items(where, tuple(self.convert(item, depth + 1) for item in node.value))
        return Pairs(where, tuple((self._key(key, depth), self.convert(item, depth + 1)) for key, item in node.value))

    def _key(self, node: yaml.Node, depth: int) -> Leaf:
        key = self.convert(node, depth + 1)
        if not isinstance(key, Leaf):
            raise ScriptError(key.where, f"a key must be text. {_QUOTE_ADVICE}")
        if node.tag.endswith(":merge"):
            raise ScriptError(key.where, "merging with << is not supported. Write the keys out.")
        return key


def _plain(text: str) -> Scalar:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    # A number that would be sent otherwise than it was written, such as version 1.10, stays text.
    if _NUMBER.fullmatch(text) and json.dumps(number := json.loads(text)) == text:
        return number  # type: ignore[no-any-return]
    return text
