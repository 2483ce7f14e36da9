"""Behaviors and contract clauses in one shape: an input, and the outcome that it must have."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from replay_matchers.reviewer.fit import GENERAL, roots
from replay_matchers.reviewer.phrases import Phrase, phrase_of
from replay_matchers.reviewer.spec.model import Behavior, Clause, Spec
from replay_matchers.reviewer.words import name_key, words_in

Element = Behavior | Clause
_CONDITION = re.compile(r"\b(?:if|when|whenever|on|for|unless)\b")


class Form(Enum):
    RESULT = auto()  # an input and what comes of it
    FAILURE = auto()  # an input and the error that it causes
    PRECONDITION = auto()  # `given` is what a test must break
    PROPERTY = auto()  # holds for any input


_Parts = tuple[Form, Phrase, Phrase, str]


class Vocabulary(NamedTuple):
    """What the rest of the spec says about the words of a claim."""

    shared: frozenset[str]  # much of the spec uses these, so they tell nothing apart
    fields: frozenset[str]  # the fields of its types
    functions: frozenset[str]  # the words in the names of its functions
    parameters: Mapping[str, Sequence[str]]  # by the key of the function
    results: Mapping[str, frozenset[str]]  # the types that each function returns, as they are spelt


@dataclass(frozen=True, eq=False)
class Claim:
    form: Form
    given: Phrase
    outcome: Phrase
    function: str  # the key of the export that it is about, if it names one
    is_clause: bool
    vocabulary: Vocabulary

    @cached_property
    def input_roots(self) -> frozenset[str]:
        """Those of the input's description that set it apart."""
        called = words_in(" ".join(name for name in self.given.text.split() if name_key(name) == self.function))
        return roots(self.given.words - self.vocabulary.shared - GENERAL - called)


def claims_of(spec: Spec) -> dict[Element, Claim]:
    parts: dict[Element, _Parts] = {one: _of_behavior(spec, one) for one in spec.behaviors}
    parts |= {one: _of_clause(one) for one in spec.clauses}
    uses = Counter(word for _, given, outcome, _ in parts.values() for word in given.words | outcome.words)
    members = (name for one in spec.exports for name in members_in(_body(one.signature)))
    vocabulary = Vocabulary(
        shared=words_in(spec.name) | {word for word, count in uses.items() if count > max(2, len(parts) / 4)},
        fields=frozenset().union(*(words for words in map(words_in, members) if len(words) == 1)),
        functions=frozenset().union(
            *(words_in(re.split("::|[.#]", one.name)[-1]) for one in spec.exports if one.kind == "function")
        ),
        parameters={name_key(one.name): _parameters_in(one.signature) for one in spec.exports},
        results={name_key(one.name): _result_in(one.signature) for one in spec.exports if one.kind == "function"},
    )
    return {element: Claim(*own, isinstance(element, Clause), vocabulary) for element, own in parts.items()}


def members_in(signature: str) -> list[str]:
    return re.findall(r"[{,;]\s*(?:pub )?(\w+)", signature)


def _result_in(signature: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b[A-Z]\w+", signature.partition(")")[2])) - {"Result", "Promise", "Option"}


def _body(signature: str) -> str:
    return "".join(signature.partition("{")[1:])


def _of_clause(clause: Clause) -> _Parts:
    function = name_key(clause.function)
    if clause.kind == "preconditions":
        return Form.PRECONDITION, phrase_of(clause.text), phrase_of(""), function
    if clause.kind == "throws":
        outcome, given, *_ = *_CONDITION.split(clause.text, maxsplit=1), ""
        return Form.FAILURE, phrase_of(given), phrase_of(outcome, is_error=True), function
    return Form.PROPERTY, phrase_of(""), phrase_of(clause.text), function


def _of_behavior(spec: Spec, behavior: Behavior) -> _Parts:
    functions = {name_key(one.name) for one in spec.exports if one.kind == "function"}
    names = re.findall(r"[\w.-]+", behavior.given)
    # A function's name can be an ordinary word, which then counts only at the start.
    named = (name for at, name in enumerate(names) if at == 0 or not name.isalpha() or not name.islower())
    function = next((name_key(name) for name in named if name_key(name) in functions), "")
    outcome = phrase_of(behavior.outcome or behavior.given, is_error=behavior.category == "error")
    fails = outcome.is_failure or (behavior.category == "error" and not behavior.outcome)
    return Form.FAILURE if fails else Form.RESULT, phrase_of(behavior.given), outcome, function


def _parameters_in(signature: str) -> list[str]:
    listed = re.sub(r"^\([^()]*\) *\w+", "", signature).partition(")")[0]  # without a Go receiver
    if "(" not in listed:  # a command: `rotate [--keep N] FILE`
        return [] if "[-" in listed else re.findall(r" <?(\w+)", listed)
    listed = re.sub(r"<[^<>]*>|\[[^][]*\]", "", listed)
    return [name for name in re.findall(r"[(,]\s*&?(?:mut )?(\w+)", listed) if name != "self"]
