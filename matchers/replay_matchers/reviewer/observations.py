"""Each assertion of a test as what went in and what was expected to come out."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from replay_matchers.reviewer.code.model import Case, Check
from replay_matchers.reviewer.code.terms import Kind, Scalar, Term, plain, walk
from replay_matchers.reviewer.words import name_key, words_in

_SIZES = ("len", "length", "size", "count")


@dataclass(frozen=True)
class Facts:
    values: tuple[Scalar, ...]
    sizes: tuple[float, ...]  # the numbers, and the lengths of the texts and lists
    names: frozenset[str]
    words: frozenset[str]
    traits: frozenset[str]  # what the values show of themselves, such as being empty or negative
    is_opaque: bool  # some value is made where it cannot be seen


def facts_of(terms: Iterable[Term]) -> Facts:
    values: list[Scalar] = []
    sizes: list[float] = []
    names: set[str] = set()
    texts: list[str] = []
    traits: set[str] = set()
    opaque = False
    for term in terms:
        texts += term.labels
        if term.kind is Kind.LITERAL:
            values.append(term.value)
            texts.append(term.value if isinstance(term.value, str) else "")
            traits.update(_traits(term.value))
            if isinstance(term.value, str | int | float) and not isinstance(term.value, bool):
                sizes.append(len(term.value) if isinstance(term.value, str) else term.value)
        elif term.kind in (Kind.LIST, Kind.RECORD) or (term.kind is Kind.CALL and _is_constructor(term)):
            items = term.parts[term.kind is Kind.CALL :]
            scalars = [item.value for item in items if item.kind is Kind.LITERAL]
            sizes += [len(items)] if term.kind is Kind.LIST else []
            traits.update(["list"] * (term.kind is Kind.LIST), ["empty"] * (not items), ["single"] * (len(items) == 1))
            traits.update(["duplicate"] * (len(set(scalars)) < len(scalars)))
        opaque |= term.kind in (Kind.NAME, Kind.CALL) or term.is_op("unknown")
        if term.kind in (Kind.NAME, Kind.FIELD, Kind.PAIR, Kind.RECORD):
            names.add(name_key(term.text))
            texts.append(term.text)
    words = frozenset().union(*map(words_in, texts))
    return Facts(tuple(values), tuple(sizes), frozenset(names), words, words_in(" ".join(traits)), opaque)


def _is_constructor(call: Term) -> bool:
    callee = call.parts[0]
    owner = callee.parts[0].text if callee.parts else callee.text
    return owner in ("list", "dict", "set", "Vec", "String", "HashMap", "Map", "Set") and len(call.parts) == 1


def _traits(value: Scalar) -> Iterator[str]:
    if value is None:
        yield from ("null", "missing")
    elif isinstance(value, bool):
        yield "boolean"
    elif not isinstance(value, str) or re.fullmatch(r"[+-]?\d{1,18}(?:\.\d{1,18})?", value):
        number = float(value) if isinstance(value, str) else value
        yield from ("number", "zero" if number == 0 else "negative" if number < 0 else "positive")
        yield from ("fraction", "decimal") if isinstance(number, float) and not number.is_integer() else ()
    if isinstance(value, str):
        forms = {
            "empty": r"\A\Z",
            "whitespace space padded surrounding leading trailing": r"\A\s|\s\Z",
            "space words": r"\S \S",
            "uppercase mixed": r"[A-Z]",
            "unicode accented": r"[^\x00-\x7f]",
            "punctuation special symbol": r"[!?,;&%$#@*()]",
            "newline multiline": r"\n",
        }
        yield "string"
        yield from (trait for trait, form in forms.items() if re.search(form, value))


@dataclass(frozen=True)
class Observation:
    case: Case
    check: Check
    subjects: tuple[Term, ...]  # the calls of the code under test whose effect is checked
    earlier: tuple[Term, ...]  # the calls that set the scene

    @cached_property
    def called(self) -> frozenset[str]:
        return frozenset(name_key(call.parts[0].text) for call in (*self.subjects, *self.earlier))

    @cached_property
    def arguments(self) -> Facts:
        return facts_of(term for call in self.subjects for argument in call.parts[1:] for term in walk(argument))

    @cached_property
    def scene(self) -> Facts:
        return facts_of(term for call in (*self.subjects, *self.earlier) for term in walk(call))

    @cached_property
    def description(self) -> frozenset[str]:
        """What the author called this test or row."""
        row = [term.value for term in walk(self.case.row) if isinstance(term.value, str)] if self.case.row else []
        return frozenset().union(*map(words_in, (self.case.title, *self.case.suites, *row)))

    @cached_property
    def expected(self) -> Facts:
        serials = {call.serial for call in self.subjects}
        terms = [*walk(self.check.condition, stop=lambda term: term.serial in serials)]
        kept = [term for term in terms if term.serial not in serials]
        if any(term.text in _SIZES for term in kept) and any(term.value == 0 for term in kept):
            kept.append(Term(Kind.LIST))
        return facts_of(kept)


def observations_in(case: Case, is_export: Callable[[str], bool]) -> list[Observation]:
    checked = [{term.serial for term in walk(check.condition) if term.serial} for check in case.checks]
    ever_checked = set().union(*checked)
    observations = []
    for check in case.checks:
        own = _subjects(check.condition, is_export)
        before = [call for call in case.calls if call.serial <= check.after]
        # An effect on a file or a mock comes from the last call of the code under test.
        subjects = own or [call for call in before if is_export(call.parts[0].text)][-1:]
        receivers = {term.serial for call in subjects for term in walk(call) if term.serial}
        earlier = [
            call
            for call in before
            if call.parts[0].text != "expect"
            and (call.serial not in ever_checked or any(term.serial in receivers for term in walk(call.parts[0])))
        ]
        if subjects:
            observations.append(Observation(case, check, tuple(subjects), tuple(earlier)))
    return observations


def _subjects(condition: Term, is_export: Callable[[str], bool]) -> list[Term]:
    """The outermost calls of an export, or of a method of what an export made."""

    def is_subject(term: Term) -> bool:
        if term.kind is not Kind.CALL or not term.serial:
            return False
        callee = term.parts[0]
        if is_export(callee.text):
            return True
        owner = plain(callee.parts[0]) if callee.kind is Kind.FIELD else None
        return owner is not None and owner.kind is Kind.CALL and _constructs(owner, is_export)

    observed = condition.parts[:1] if condition.is_op("raises") else condition.parts or (condition,)
    for side in observed:  # the other side of a comparison may build the expected value with an export
        if found := [term for term in walk(side, stop=is_subject) if is_subject(term)]:
            return found
    return []


def _constructs(call: Term, is_export: Callable[[str], bool]) -> bool:
    callee = call.parts[0]
    name = callee.parts[0].text if callee.text in ("new", "default") and callee.parts else callee.text
    return name[:1].isupper() and is_export(name)
