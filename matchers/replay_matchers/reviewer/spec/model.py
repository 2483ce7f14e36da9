"""What a spec asks for."""

from dataclasses import dataclass

from replay_matchers.expectation import Expectation
from replay_matchers.rules import Rule

CLAUSE_KINDS = ("preconditions", "postconditions", "throws", "invariants")
TYPE_KINDS = ("type", "enum", "variable")  # used, where the others are called


@dataclass(frozen=True)
class Export:
    name: str
    kind: str = "function"  # or class, type, enum, variable; for an agent: tool, skill, subagent
    signature: str = ""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Behavior:
    given: str
    outcome: str
    category: str = "success"  # or error, edge
    id: str = ""
    # For the spec of an agent: what a run that shows this behavior does, and a part of that run's prompt.
    expectation: Expectation | None = None
    prompt: str = ""

    def __str__(self) -> str:
        return f"{self.given} → {self.outcome}" if self.outcome else self.given


@dataclass(frozen=True, eq=False)
class Clause:
    function: str
    kind: str
    text: str
    rule: Rule | None = None

    def __str__(self) -> str:
        return self.text if self.rule else f"{self.function} {self.kind}: {self.text}".strip()


@dataclass(frozen=True)
class Spec:
    name: str
    exports: tuple[Export, ...] = ()
    behaviors: tuple[Behavior, ...] = ()
    clauses: tuple[Clause, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.exports or self.behaviors or self.clauses)
