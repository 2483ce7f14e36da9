"""The values, names and words in a piece of a test, and whether those of a spec are among them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from replay_matchers.reviewer.code.terms import Kind, Scalar, Term
from replay_matchers.reviewer.traits import number_in, traits_of
from replay_matchers.reviewer.words import name_key, words_in


@dataclass(frozen=True, eq=False)
class Facts:
    values: tuple[Scalar, ...]
    sizes: tuple[float, ...]  # the numbers, and the lengths of the texts and lists
    names: frozenset[str]
    words: frozenset[str]
    traits: frozenset[str]  # what the values show of themselves, such as being empty or negative

    @cached_property
    def _texts(self) -> list[str]:
        return [value[:2000] for value in self.values if isinstance(value, str)]

    @cached_property
    def numbers(self) -> list[float]:
        return [number for value in self.values if (number := number_in(value)) is not None]

    def holds(self, wanted: Scalar) -> bool:
        return any(_is_value(value, wanted) for value in self.values) or (wanted == "" and "empti" in self.traits)

    def mentions(self, wanted: Scalar) -> bool:
        """Whole, inside a longer text, or by a part or a pattern, as tests check messages."""
        if self.holds(wanted):
            return True
        if wanted is None or wanted == "" or isinstance(wanted, bool):
            return False
        if not isinstance(wanted, str):
            return any(float(one) == wanted for text in self._texts for one in re.findall(r"-?\d+(?:\.\d+)?", text))
        setting = re.fullmatch(r"(\w+)=(\w+)", wanted)
        if setting and name_key(setting[1]) in self.names:
            return setting[2].lower() in (str(value).lower() for value in self.values)
        cores = [(text, text.strip("*/^$")) for text in self._texts]
        return any(
            wanted in text or (len(core) > 2 and fnmatchcase(wanted, text)) or (len(core) > 5 and core in wanted)
            for text, core in cores
        )

    def has_name(self, key: str) -> bool:
        return key in self.names or any(key in re.sub(r"[\W_]", "", text).lower() for text in self._texts)

    def has_form_of(self, example: Scalar) -> bool:
        """A text with the punctuation of the example, as `${ROOT}` has that of `${NAME}`."""
        if not isinstance(example, str) or not re.search(r"[^\w\s]", example) or example.startswith("-"):
            return False
        form = re.compile(r"\w{1,40}".join(map(re.escape, re.split(r"<\w+>|\w+", example[:80])[:6])))
        return any(map(form.search, self._texts))


def _is_value(value: Scalar, wanted: Scalar) -> bool:
    if isinstance(wanted, bool) or wanted is None:
        return value is wanted or (isinstance(value, str) and value == str(wanted).lower())
    if isinstance(wanted, str):
        return value == wanted or (not isinstance(value, str | bool) and str(value) in (wanted, wanted.lstrip("0")))
    return number_in(value) == wanted


def facts_of(terms: Iterable[Term]) -> Facts:
    values: list[Scalar] = []
    sizes: list[float] = []
    names: set[str] = set()
    texts: list[str] = []
    traits: set[str] = set()
    for term in terms:
        texts += term.labels
        names.update(map(name_key, term.labels))
        if term.kind is Kind.LITERAL:
            values.append(term.value)
            texts.append(term.value if isinstance(term.value, str) else "")
            traits.update(traits_of(term.value))
            if isinstance(term.value, str | int | float) and not isinstance(term.value, bool):
                sizes.append(len(term.value) if isinstance(term.value, str) else term.value)
        elif term.kind in (Kind.LIST, Kind.RECORD) or (term.kind is Kind.CALL and _is_constructor(term)):
            items = term.parts[term.kind is Kind.CALL :]
            scalars = [item.value for item in items if item.kind is Kind.LITERAL]
            sizes += [len(items)] if term.kind is Kind.LIST else []
            traits.update(["list"] * (term.kind is Kind.LIST), ["empty"] * (not items), ["single"] * (len(items) == 1))
            traits.update(["duplicate"] * (len(set(scalars)) < len(scalars)))
        if term.kind in (Kind.NAME, Kind.FIELD, Kind.PAIR, Kind.RECORD):
            names.add(name_key(term.text))
            texts.append(term.text)
    words = frozenset().union(*map(words_in, texts))
    return Facts(tuple(values), tuple(sizes), frozenset(names), words, words_in(" ".join(traits)))


def _is_constructor(call: Term) -> bool:
    callee = call.parts[0]
    owner = callee.parts[0].text if callee.parts else callee.text
    return owner in ("list", "dict", "set", "Vec", "String", "HashMap", "Map", "Set") and len(call.parts) == 1
