"""Adds up evidence of any kind into one result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import floor
from typing import Any, NamedTuple

from replay_matchers.reviewer.spec.model import Spec
from replay_matchers.text import printable, shorten

QUALITY = "TEST-QUALITY"
WEIGHTS = {"BEHAVIOR-COVERAGE": 35, "EXPORT-COVERAGE": 25, "CONTRACT-COVERAGE": 15, QUALITY: 15, "EDGE-CASE": 10}


class Place(NamedTuple):
    file: str
    line: int = 0
    test: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Item:
    """An element of the spec, or for TEST-QUALITY a test."""

    name: str
    covered: bool
    place: Place | None = None
    uncertain: bool = False
    issue: str = ""
    suggestion: str = ""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    behaviors: Sequence[Item]
    exports: Sequence[Item]
    contracts: Sequence[Item]
    quality: Sequence[Item]
    edges: Sequence[Item]
    notes: Sequence[str] = ()
    is_empty: bool | None = None  # by default, if there is no test


def _half_up(value: Fraction) -> int:
    return floor(value + Fraction(1, 2))


@dataclass(frozen=True)
class Check:
    id: str
    items: tuple[Item, ...]

    @property
    def weight(self) -> int:
        return WEIGHTS[self.id]

    @property
    def score(self) -> int:
        """Only a perfect check shows 100."""
        covered = sum(item.covered for item in self.items)
        return 100 if covered == len(self.items) else min(99, _half_up(Fraction(100 * covered, len(self.items))))

    def as_data(self) -> dict[str, Any]:
        total, gaps = len(self.items), [item.name for item in self.items if not item.covered]
        details: dict[str, Any] = {"total": total, "covered": total - len(gaps), "missing": gaps}
        if self.id == QUALITY:
            details = {"total_tests": total, "strong_assertions": total - len(gaps), "weak_assertions": len(gaps)}
            details["weak_tests"] = gaps
        evidence = [
            {
                "element": item.name,
                "file": item.place.file,
                "line": item.place.line or None,
                "uncertain": item.uncertain,
            }
            for item in self.items
            if item.place
        ]
        return {"id": self.id, "score": self.score, "weight": self.weight, "details": details, "evidence": evidence}


@dataclass(frozen=True, repr=False)
class Review:
    """True if it approves. Printing it gives the table."""

    target: str
    checks: tuple[Check, ...]
    blockers: tuple[Item, ...] = ()  # reasons never to approve, whatever the score
    notes: tuple[str, ...] = ()
    previous: Mapping[str, Any] | None = field(default=None, compare=False)

    @property
    def score(self) -> int:
        return _half_up(Fraction(sum(check.score * check.weight for check in self.checks), 100))

    @property
    def status(self) -> str:
        return "approve" if not self.feedback else "feedback"

    @property
    def feedback(self) -> list[dict[str, str]]:
        gaps = [("", item) for item in self.blockers]
        gaps += [(check.id, item) for check in self.checks for item in check.items if not item.covered]
        return [
            {"check": check, "spec_element": item.name, "issue": item.issue, "suggestion": item.suggestion}
            for check, item in gaps
        ]

    def __bool__(self) -> bool:
        return self.status == "approve"

    def __repr__(self) -> str:
        return f"<Review {self.status}, {self.score}/100>"

    def passes(self, min_score: int | None = None) -> bool:
        return bool(self) or (min_score is not None and not self.blockers and self.score >= min_score)

    def since(self, previous: Mapping[str, Any]) -> "Review":
        """The same review, which also says what was fixed since the `as_data()` of an earlier one."""
        return replace(self, previous=previous)

    def _progress(self) -> dict[str, Any]:
        if self.previous is None:
            return {}
        then, now = (
            list(dict.fromkeys(gap["spec_element"] for gap in gaps))
            for gaps in (self.previous["feedback"], self.feedback)
        )
        return {
            "previous_score": self.previous["score"],
            "fixed": [name for name in then if name not in now],
            "remaining": [name for name in now if name in then],
            "new": [name for name in now if name not in then],
        }

    def as_data(self) -> dict[str, Any]:
        checks = [check.as_data() for check in self.checks]
        data = {"status": self.status, "score": self.score, "checks": checks, "feedback": self.feedback}
        return data | {"notes": list(self.notes)} | ({"progress": self._progress()} if self.previous else {})

    def __str__(self) -> str:
        lines = [f"{'✓' if self else '✗'} {self.target}: {self.status}, {self.score}/100"]
        lines += [f"  {item.name}: {item.issue}" for item in self.blockers]
        width = min(60, max((len(item.name) for check in self.checks for item in check.items), default=0))
        for check in self.checks:
            covered = sum(item.covered for item in check.items)
            lines += ["", f"{check.id:18} {check.score:3}   weight {check.weight}, {covered} of {len(check.items)}"]
            for item in check.items:
                if check.id != QUALITY or not item.covered:
                    mark, doubt = (
                        "✓" if item.covered else "?" if item.uncertain else "✗",
                        " (uncertain)" * item.uncertain,
                    )
                    lines.append(f"  {mark} {shorten(item.name, 60):{width}}  {item.place or ''}{doubt}".rstrip())
        for number, gap in enumerate(self.feedback, 1):
            lines += ["", "To do"] if number == 1 else []
            lines += [f"{number:3}. {gap['spec_element']}: {gap['issue']}.", f"     {gap['suggestion']}"]
        if progress := self._progress():
            lines += ["", f"Since the review that scored {progress['previous_score']}"]
            lines += [f"  {kind}: {name}" for kind in ("fixed", "remaining", "new") for name in progress[kind]]
        return printable("\n".join([*lines, *([""] if self.notes else []), *(f"note: {note}" for note in self.notes)]))


def score(spec: Spec, evidence: Evidence) -> Review:
    groups = (evidence.behaviors, evidence.exports, evidence.contracts, evidence.quality, evidence.edges)
    checks = tuple(Check(name, tuple(items)) for name, items in zip(WEIGHTS, groups, strict=True))
    blockers = []
    if spec.is_empty:
        suggestion = "List its exports, behaviors or contracts under headings of those names."
        blockers.append(Item("the spec", False, issue="it has nothing to cover", suggestion=suggestion))
    if not evidence.quality if evidence.is_empty is None else evidence.is_empty:
        suggestion = "Write a test, or check the paths. Skipped tests do not count."
        blockers.append(Item("the tests", False, issue="there are none", suggestion=suggestion))
    notes = (
        [] if spec.behaviors or spec.is_empty else ["the spec lists no behavior, so two checks had nothing to cover"]
    )
    return Review(spec.name, checks, tuple(blockers), (*spec.notes, *notes, *evidence.notes))
