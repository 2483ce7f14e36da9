"""The values, names and words in a piece of a test, and whether those of a spec are among them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from replay_matchers.reviewer.code.terms import Kind, Scalar, Term, plain
from replay_matchers.reviewer.phrases import Phrase
from replay_matchers.reviewer.traits import number_in, traits_of
from replay_matchers.reviewer.words import name_key, words_in


@dataclass(frozen=True, eq=False)
class Facts:
    values: tuple[Scalar, ...]
    sizes: tuple[float, ...]  # the numbers, and the lengths of the texts and lists
    groups: tuple[tuple[Scalar, ...], ...]  # the literals of each list and of each call's arguments
    fields: tuple[tuple[str, Scalar], ...]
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
        """Whole, or as whole words of a longer text."""
        if self.holds(wanted):
            return True
        if wanted is None or wanted == "" or isinstance(wanted, bool):
            return False
        if not isinstance(wanted, str):
            return any(float(one) == wanted for text in self._texts for one in re.findall(r"-?\d+(?:\.\d+)?", text))
        setting = re.fullmatch(r"(\w+)=(\w+)", wanted)
        if setting and name_key(setting[1]) in self.names:
            return setting[2].lower() in (str(value).lower() for value in self.values)
        before = r"(?<![^\W_])" if wanted[0].isalnum() else r"(?<!-)" if wanted[0] == "-" else ""
        form = re.compile(before + re.escape(wanted) + r"(?![^\W_])" * wanted[-1].isalnum())
        return any(map(form.search, self._texts))

    def has_a_part_of(self, wanted: Scalar) -> bool:
        """As tests check a message: by a piece of it, or by a pattern."""
        cores = [(text, text.strip("*/^$")) for text in self._texts]
        return isinstance(wanted, str) and any(
            (len(core) > 2 and fnmatchcase(wanted, text)) or (len(core) > 4 and core in wanted) for text, core in cores
        )

    def rearranges(self, phrase: Phrase) -> bool:
        """It has the phrase's values in another order, among others, or under other keys."""
        for wanted in phrase.groups:
            alike = [group for group in self.groups if set(wanted) <= set(group)]
            end = None if "[" in phrase.text else len(wanted)  # a call may have further arguments
            if alike and not any(group[:end] == wanted for group in alike):
                return True
        keys = {key for key, _ in self.fields}
        return any(key in keys and (key, value) not in self.fields for key, value in phrase.fields)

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
        is_number = not isinstance(value, str | bool | None)
        return value == wanted or (is_number and value in (number_in(wanted), _as_octal(wanted)))
    return number_in(value) == wanted


def _as_octal(text: str) -> int | None:
    return int(text, 8) if re.fullmatch(r"0[0-7]+", text) else None


def facts_of(terms: Iterable[Term]) -> Facts:
    values: list[Scalar] = []
    sizes: list[float] = []
    names: set[str] = set()
    texts: list[str] = []
    traits: set[str] = set()
    groups: list[tuple[Scalar, ...]] = []
    fields: list[tuple[str, Scalar]] = []
    for term in terms:
        literals = tuple(one.value for one in map(plain, term.parts) if one.kind is Kind.LITERAL)
        groups += [literals] if term.kind in (Kind.LIST, Kind.CALL) else []
        fields += [(name_key(term.text), literals[0])] if term.kind is Kind.PAIR and literals else []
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
    return Facts(
        tuple(values), tuple(sizes), tuple(groups), tuple(fields), frozenset(names), words, words_in(" ".join(traits))
    )


def _is_constructor(call: Term) -> bool:
    callee = call.parts[0]
    owner = callee.parts[0].text if callee.parts else callee.text
    return owner in ("list", "dict", "set", "Vec", "String", "HashMap", "Map", "Set") and len(call.parts) == 1
