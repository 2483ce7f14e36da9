"""Each assertion of a test as what went in and what was expected to come out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from replay_matchers.reviewer.code.model import Case, Check
from replay_matchers.reviewer.code.terms import Kind, Term, plain, walk
from replay_matchers.reviewer.facts import Facts, facts_of
from replay_matchers.reviewer.traits import relations
from replay_matchers.reviewer.words import name_key, words_in

_SIZES = ("len", "length", "size", "count")
# Methods that only unpack or reshape a result.
_ADAPTERS = re.compile(
    r"unwrap\w*|expect\w*|is_\w+|as_\w+|to_\w+|len|iter|collect|clone|map|filter|sort|join|trim|strip|split|lower"
    r"|toString|includes|contains|starts_?[wW]ith|ends_?[wW]ith|then|catch|Error"
)


@dataclass(frozen=True, eq=False)
class Observation:
    case: Case
    check: Check
    subjects: tuple[Term, ...]  # the calls of the code under test whose effect is checked
    earlier: tuple[Term, ...]  # the calls that set the scene
    siblings: list["Observation"] = field(default_factory=list)  # all of the test's that check the same action

    @cached_property
    def called(self) -> frozenset[str]:
        return _names_of(term for term in self.scene_terms if term.kind is Kind.CALL)

    @cached_property
    def acted(self) -> frozenset[str]:
        return _names_of(self.actions)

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

    @property
    def is_all_weak(self) -> bool:
        return all(one.check.weakness for one in self.siblings)

    @property
    def is_command(self) -> bool:
        return self.subjects[0].text == "command"

    @cached_property
    def operands(self) -> Facts:
        """All that went into the checked calls, with the objects that they work on."""
        return facts_of(term for call in self.actions for term in walk(call))

    @cached_property
    def keywords(self) -> dict[str, Term]:
        """The last value that the test gave to each keyword or field."""
        terms = (term for call in (*self.earlier, *self.actions) for term in walk(call))
        return {term.text: term.parts[0] for term in terms if term.kind is Kind.PAIR}

    @cached_property
    def relations(self) -> frozenset[str]:
        found: list[str] = []
        for call in self.actions:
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
    def scene_terms(self) -> list[Term]:
        return [term for call in (*self.subjects, *self.earlier) for term in walk(call)]

    @cached_property
    def scene(self) -> Facts:
        return facts_of(self.scene_terms)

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
    def condition_terms(self) -> list[Term]:
        """The assertion, without what went into the code under test."""
        serials = {call.serial for call in self.subjects}
        terms = [*walk(self.check.condition, stop=lambda term: term.serial in serials)]
        # Nobody expects these numbers: the 0 with which a shell's `$(...)` succeeds, and a position in a list.
        operations = [inner for term in terms if term.is_op("output") for inner in term.parts if inner.is_op("==")]
        operations += [term for term in terms if term.is_op("index") and isinstance(term.parts[-1].value, int)]
        implied = {id(term.parts[-1]) for term in operations}
        kept = [term for term in terms if term.serial not in serials and id(term) not in implied]
        # The method that reads the result names it: `account.balance()`.
        return kept + [Term(Kind.NAME, one.parts[0].text) for one in self.subjects if one.parts[0].kind is Kind.FIELD]

    @cached_property
    def expected(self) -> Facts:
        kept = list(self.condition_terms)
        if any(term.text.lower() in _SIZES for term in kept) and any(term.value == 0 for term in kept):
            kept.append(Term(Kind.LIST))
        return facts_of(kept)


def _names_of(calls: Iterable[Term]) -> frozenset[str]:
    """A first argument can name what is done too: a subcommand, or an HTTP method."""
    names = (name for call in calls for name in (call.parts[0].text, *(one.value for one in call.parts[1:2])))
    return frozenset(name_key(name) for name in names if isinstance(name, str))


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
        acts = {call.serial for call in one.actions}
        one.siblings.extend(other for other in observations if any(call.serial in acts for call in other.actions))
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
