"""Each assertion of a test as what went in and what was expected to come out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from replay_matchers.reviewer.code.model import Case, Check
from replay_matchers.reviewer.code.terms import Kind, Scalar, Term, plain, walk
from replay_matchers.reviewer.traits import relations, traits_of
from replay_matchers.reviewer.words import name_key, words_in

_SIZES = ("len", "length", "size", "count")
# Methods that only unpack or reshape a result.
_ADAPTERS = re.compile(
    r"unwrap\w*|expect\w*|is_\w+|as_\w+|to_\w+|len|iter|collect|clone|map|filter|sort|join|trim|strip|split|lower"
    r"|toString|includes|contains|starts_?[wW]ith|ends_?[wW]ith|then|catch|Error"
)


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
            traits.update(traits_of(term.value))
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


@dataclass(frozen=True, eq=False)
class Observation:
    case: Case
    check: Check
    subjects: tuple[Term, ...]  # the calls of the code under test whose effect is checked
    earlier: tuple[Term, ...]  # the calls that set the scene
    companions: list["Observation"] = field(default_factory=list)  # all of the test's, on the same calls or object

    @cached_property
    def called(self) -> frozenset[str]:
        return frozenset(name_key(term.parts[0].text) for term in self._scene_terms if term.kind is Kind.CALL)

    @cached_property
    def verbs(self) -> frozenset[str]:
        return frozenset().union(*(words_in(one.parts[0].text) for one in self._scene_terms if one.kind is Kind.CALL))

    @cached_property
    def actions(self) -> tuple[Term, ...]:
        """The checked calls, and where one only reads an object, the last call that changed that object."""
        changes = [call for call in self.earlier if _origins(call) & _origins(self.subjects[0]) and call.parts[1:]]
        changes = [
            call for call in changes if call.serial not in _origins(self.subjects[0]) and call not in self.subjects
        ]
        return (*self.subjects, *([] if self.check.expects_error else changes[-1:]))

    @cached_property
    def arguments(self) -> Facts:
        return facts_of(term for call in self.actions for argument in call.parts[1:] for term in walk(argument))

    def argument_at(self, position: int | None) -> Facts:
        """All the arguments, unless the call plainly has one at this position."""
        given = self.subjects[0].parts[1:]
        if position is None or position >= len(given) or any(one.kind is Kind.PAIR for one in given):
            return self.arguments
        return facts_of(walk(given[position]))

    def relations(self, verbs: frozenset[str]) -> frozenset[str]:
        """Of the calls that the verbs name, or else of all."""
        found: list[str] = []
        for call in [one for one in (*self.earlier, *self.actions) if verbs & words_in(one.parts[0].text)][
            -1:
        ] or self.actions:
            own = [term for argument in call.parts[1:] for term in walk(argument, stop=self._is_an_object)]
            before = [one for one in (*self.earlier, *walk(call)) if 0 < one.serial < call.serial]
            made_here = {term.serial for term in own if not self._is_an_object(term)}
            scene = [
                term for one in before if one.serial not in made_here for part in one.parts[1:] for term in walk(part)
            ]
            found += relations(facts_of(own).values, facts_of(scene).values)
        return words_in(" ".join(found))

    def _is_an_object(self, term: Term) -> bool:
        """Something that was set up and is used again, as opposed to a value made for one call."""
        users = (call for call in self.case.calls if term.serial and call.parts[0].kind is Kind.FIELD)
        return any(
            plain(call.parts[0].parts[0]).serial == term.serial and not _ADAPTERS.fullmatch(call.parts[0].text)
            for call in users
        )

    @cached_property
    def _scene_terms(self) -> list[Term]:
        return [term for call in (*self.subjects, *self.earlier) for term in walk(call)]

    @cached_property
    def scene(self) -> Facts:
        return facts_of(self._scene_terms)

    @cached_property
    def echoes_an_input(self) -> bool:
        values = self.expected.values
        return bool(values) and all(
            any(one is value or (type(one), one) == (type(value), value) for one in self.scene.values)
            for value in values
        )

    @cached_property
    def description(self) -> frozenset[str]:
        """What the author called this test or row."""
        row = [term.value for term in walk(self.case.row) if isinstance(term.value, str)] if self.case.row else []
        return frozenset().union(*map(words_in, (self.case.title, *self.case.suites, *row)))

    @cached_property
    def expected(self) -> Facts:
        serials = {call.serial for call in self.subjects}
        terms = [*walk(self.check.condition, stop=lambda term: term.serial in serials)]
        # A shell's `$(...)` is read as a command that succeeded, with a 0 that nobody wrote.
        implied = {
            id(inner.parts[1]) for term in terms if term.is_op("output") for inner in term.parts if inner.is_op("==")
        }
        kept = [term for term in terms if term.serial not in serials and id(term) not in implied]
        # The method that reads the result names it: `account.balance()`.
        kept += [Term(Kind.NAME, call.parts[0].text) for call in self.subjects if call.parts[0].kind is Kind.FIELD]
        if any(term.text.lower() in _SIZES for term in kept) and any(term.value == 0 for term in kept):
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
        subjects = own or [call for call in before if _is_under_test(call, is_export)][-1:]
        receivers = {term.serial for call in subjects for term in walk(call) if term.serial}
        earlier = [
            call
            for call in before
            if call.parts[0].text != "expect"
            and (
                call.serial not in ever_checked
                or (not call.parts[0].text.startswith("is") and _origins(call) & receivers)
            )
        ]
        if case.row:  # the values of the other rows were built too
            earlier = [call for call in earlier if not call.parts[0].text[:1].isupper() or _origins(call) & receivers]
        if subjects:
            observations.append(Observation(case, check, tuple(subjects), tuple(earlier)))
    for one in observations:
        one.companions.extend(
            other for other in observations if _origins(other.subjects[0]) & _origins(one.subjects[0])
        )
    return observations


def _origins(call: Term) -> set[int]:
    """The call, and those that made the objects that it works on."""
    return {call.serial, *(term.serial for part in call.parts for term in walk(part) if term.serial)}


def _subjects(condition: Term, is_export: Callable[[str], bool]) -> list[Term]:
    """The outermost calls of an export, or of a method of what an export made."""

    def is_subject(term: Term) -> bool:
        return _is_under_test(term, is_export)

    observed = condition.parts[:1] if condition.is_op("raises") else condition.parts or (condition,)
    for side in observed:  # the other side of a comparison may build the expected value with an export
        if found := [term for term in walk(side, stop=is_subject) if is_subject(term)]:
            inner = {term.serial for call in found for part in call.parts for term in walk(part)}
            return [call for call in found if call.serial not in inner]
    return []


def _is_under_test(term: Term, is_export: Callable[[str], bool]) -> bool:
    if term.kind is not Kind.CALL or not term.serial:
        return False
    callee = term.parts[0]
    if is_export(callee.text):
        return True
    if callee.kind is not Kind.FIELD or _ADAPTERS.fullmatch(callee.text):
        return False
    owner = plain(callee.parts[0])
    while owner.kind is Kind.FIELD or (
        owner.kind is Kind.CALL and _ADAPTERS.fullmatch(owner.parts[0].text) and owner.parts[0].parts
    ):
        owner = plain(owner.parts[0] if owner.kind is Kind.FIELD else owner.parts[0].parts[0])
    if owner.kind is Kind.NAME and callee.text[:1].isupper() and owner.text[:1].isupper():
        return False  # a variant of an enum
    return is_export(owner.text) if owner.kind is Kind.NAME else _is_under_test(owner, is_export)
