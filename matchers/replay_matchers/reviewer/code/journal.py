"""Collects what the interpreter sees into cases: one for each test, and one for each row of a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from replay_matchers.reviewer.code.model import Case, Check, ReadFile, Weakness
from replay_matchers.reviewer.code.terms import Kind, Term, listing, make, name, pair, walk

_MARKER = re.compile(r"\bcovers:[ \t]*([^\n]+)", re.IGNORECASE)


class Journal:
    def __init__(self, file: str, comments: dict[int, str]) -> None:
        self._file = file
        self._comments = comments
        self._cases: list[Case] = []
        self._skipped: set[int] = set()
        self._suites: list[str] = []
        self._serial = 0
        #: What happens outside any test, then the open test, its subtests and rows.
        self._open = [Case(file, 0, "")]
        self._watchers: list[list[Term]] = []

    @property
    def is_in_test(self) -> bool:
        return bool(self._open[-1].line)

    def finish(self) -> ReadFile:
        return ReadFile(self._file, tuple(self._cases), len(self._skipped))

    def use(self, used: str, line: int) -> None:
        self._open[-1].names.setdefault(used, line)

    def call(self, call: Term) -> Term:
        self._serial += 1
        call = replace(call, serial=self._serial)
        self._open[-1].calls.append(call)
        for watcher in self._watchers:
            watcher.append(call)
        return call

    def set(self, target: Term, value: Term) -> None:
        """A field or an environment variable that a test changes is a part of its input."""
        keys = (term.text or term.value for term in walk(target) if term.kind is not Kind.OP)
        if not any(term.serial for term in walk(value)):
            self.call(make(Kind.CALL, name("="), pair(" ".join(map(str, keys)), value)))

    def check(self, check: Check, line: int) -> None:
        self._open[-1].checks.append(replace(check, line=line, after=self._serial))

    def mark(self) -> int:
        return len(self._open[-1].checks)

    def weaken(self, start: int, end: int, weakness: Weakness) -> None:
        checks = self._open[-1].checks
        checks[start:end] = [replace(check, weakness=weakness) for check in checks[start:end]]

    def end_setup(self) -> None:
        """What shared setup asserts is not what this test asserts."""
        self._open[-1].checks.clear()

    def skip(self, skipped: Term) -> None:
        self._skipped.update(term.line for term in walk(skipped) if term.kind is Kind.TEST)

    @contextmanager
    def calls_made(self) -> Iterator[list[Term]]:
        self._watchers.append([])
        try:
            yield self._watchers[-1]
        finally:
            self._watchers.pop()

    @contextmanager
    def suite(self, title: Term) -> Iterator[None]:
        self._suites.append(_text(title))
        try:
            yield
        finally:
            self._suites.pop()

    @contextmanager
    def test(self, test: Term, title: Term) -> Iterator[None]:
        """`test.value` is the last line of the test."""
        outer = self._open[-1]
        case = Case(
            self._file,
            test.line,
            _text(title) or outer.title or f"line {test.line}",
            (*outer.suites, outer.title) if self.is_in_test else tuple(self._suites),
            outer.row,
        )
        case.markers = self._markers(test, case.title)
        if self.is_in_test:
            case.calls, case.names = list(outer.calls), dict(outer.names)
        count = len(self._cases)
        with self._opened(case):
            yield
        has_children = len(self._cases) > count
        # A test that only holds subtests is not one more test, even if it checks that its setup worked.
        if not has_children or any(check.weakness is None for check in case.checks):
            self._cases.insert(count, case)
        if not has_children or not case.markers:
            return
        # A marker on a subtest is that subtest's alone.
        claimed = {marker for child in self._cases[count:] if child.line != case.line for marker in child.markers}
        unclaimed = tuple(marker for marker in case.markers if marker not in claimed)
        for child in self._cases[count:]:
            child.markers = unclaimed if child.line == case.line else (*child.markers, *unclaimed)

    @contextmanager
    def row(self, row: Term) -> Iterator[None]:
        outer = self._open[-1]
        case = replace(outer, row=listing([outer.row, row]) if outer.row else row, checks=[])
        case.calls, case.names = list(outer.calls), dict(outer.names)
        with self._opened(case):
            yield
        if self.is_in_test and case.checks:
            self._cases.append(case)
        else:  # The loop only prepared something.
            outer.calls, outer.names = case.calls, case.names

    @contextmanager
    def _opened(self, case: Case) -> Iterator[None]:
        self._open.append(case)
        try:
            yield
        finally:
            self._open.pop()

    def _markers(self, test: Term, title: str) -> tuple[str, ...]:
        """From the title, the comments inside the test, and those directly above it."""
        first = test.line
        while first - 1 in self._comments:
            first -= 1
        last = test.value if isinstance(test.value, int) else test.line
        texts = [title, *(self._comments.get(line, "") for line in range(first, last + 1))]
        return tuple(found.strip().removesuffix("*/").strip() for text in texts for found in _MARKER.findall(text))


def _text(title: Term) -> str:
    return " ".join(str(part.value) for part in walk(title) if part.kind is Kind.LITERAL and part.value is not None)
