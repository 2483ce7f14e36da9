"""Expectations as plain data, such as YAML or JSON gives. An error's `where` leads to the faulty value."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from replay_matchers import patterns, rules
from replay_matchers.errors import ExpectationError, inside, unknown
from replay_matchers.expected import Comparison, ExpectedCall, call
from replay_matchers.matching import NOTHING_EXPECTED, match_calls
from replay_matchers.patterns import Pattern
from replay_matchers.results import MatchResult, Mode
from replay_matchers.rules import Rule, RuleResult
from replay_matchers.text import spell
from replay_matchers.trajectory import Trajectory

_TEXT_PATTERNS = {"$regex": patterns.regex, "$glob": patterns.glob}
_BARE_PATTERNS = {"$any": patterns.anything, "$timestamp": patterns.timestamp, "$uuid": patterns.uuid}
_PATTERN_KEYS = [*_TEXT_PATTERNS, "$contains", "$one_of", *_BARE_PATTERNS, "$literal"]

# Each rule's name, and the options that may stand beside it.
RULE_OPTIONS = {
    "called": ("times", "at_least", "at_most", "per"),
    "never": (),
    "only": (),
    "before": ("optional",),
    "skill": (),
    "subagent": (),
    "no_failures": (),
    "final_text": (),
    "final_json": ("exact",),
    "tool_choice": ("read_only", "allow", "offered"),
}


@dataclass(frozen=True)
class Verdict:
    """How a run fared against an expectation."""

    calls: MatchResult | None
    rules: tuple[RuleResult, ...] = ()

    @property
    def passed(self) -> bool:
        return (self.calls is None or self.calls.passed) and all(self.rules)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        parts = [*([] if self.calls is None else [self.calls]), *self.rules]
        return "\n".join(str(part) for part in sorted(parts, key=bool))


@dataclass(frozen=True, kw_only=True)
class Expectation:
    """Expected calls, rules, or both."""

    calls: tuple[ExpectedCall, ...] = ()
    mode: Mode = Mode.STRICT
    comparison: Comparison = field(default_factory=Comparison)
    agent: str | None = None
    rules: tuple[Rule, ...] = ()

    def check(self, run: Trajectory) -> Verdict:
        results = tuple(rule.check(run) for rule in self.rules)
        if not self.calls:
            return Verdict(None, results)
        if self.agent is not None and not run.has_agent(self.agent):
            absent = RuleResult(rules.SubagentUsed(self.agent), (run.no_such_agent(self.agent),))
            return Verdict(None, (absent, *results))
        actual = run.calls if self.agent is None else run.of_agent(self.agent).calls
        matched = match_calls(actual, self.calls, mode=self.mode, comparison=self.comparison, workspace=run.workspace)
        return Verdict(matched, results)


def parse_expectation(data: object) -> Expectation:
    """Reads a list of calls, or a mapping with `calls` or `rules`."""
    if isinstance(data, list):
        return Expectation(calls=parse_calls(data))
    if not data:
        raise ExpectationError("the expectation is empty. Give it `calls` or `rules`.")
    fields = _mapping(data, "an expectation", ("calls", "rules", "mode", "args", "overrides", "agent"))
    if "calls" not in fields and "rules" not in fields:
        raise ExpectationError("the expectation has neither `calls` nor `rules`, so it checks nothing.")
    agent = _field(fields, "agent", _name)
    overrides = _field(fields, "overrides", lambda value: _mapping(value, "overrides"))
    expectation = Expectation(
        calls=_field(fields, "calls", parse_calls) or (),
        mode=Mode.parse(fields.get("mode", Mode.STRICT)),
        comparison=Comparison.parse(fields.get("args", "exact"), overrides),
        agent=agent,
        rules=_field(fields, "rules", lambda items: _each(items, "rules", lambda item: parse_rule(item, agent))) or (),
    )
    expectation.comparison.validate(expectation.calls)
    return expectation


def parse_calls(data: object) -> tuple[ExpectedCall, ...]:
    if not data:
        raise ExpectationError(NOTHING_EXPECTED)
    return _each(data, "calls", parse_call)


def parse_call(data: object) -> ExpectedCall:
    """Reads a tool's name, a pattern for one, or `{tool, args, agent, status, result}`."""
    if isinstance(data, str) or _is_pattern(data):
        return call(parse_value(data))
    fields = _mapping(data, "a call", ("tool", "args", "agent", "status", "result"))
    if "tool" not in fields:
        raise ExpectationError("a call needs a `tool`.")
    with inside("tool"):
        tool = call(parse_value(fields["tool"])).tool
    with inside("args"):
        args = parse_value(fields.get("args"))
        expected = call(tool, None if isinstance(args, patterns.Anything) else args)
    return expected.where(**{name: _field(fields, name, _text_or_pattern) for name in ("agent", "status", "result")})


def parse_value(data: object) -> Any:
    """Turns each `{$regex: ...}` and its kin into a pattern."""
    if isinstance(data, list):
        return list(_each(data, "", parse_value)) if data else []
    if not isinstance(data, Mapping):
        return patterns.plain(data)
    if not _is_pattern(data):
        return {str(key): _field(data, key, parse_value) for key in data}
    if len(data) > 1:
        raise ExpectationError("a pattern stands alone in its mapping. For data with such keys, use `$literal`.")
    [(name, operand)] = data.items()
    with inside(name):
        return _parse_pattern(name, operand)


def as_data(value: object) -> object:
    """Literal data, spelt so that `parse_value` reads it back unchanged."""
    if _is_pattern(value):
        return {"$literal": value}
    if isinstance(value, Mapping):
        return {key: as_data(item) for key, item in value.items()}
    return [as_data(item) for item in value] if isinstance(value, list | tuple) else value


def parse_rule(data: object, agent: str | None = None) -> Rule:
    """Reads one rule, such as `{called: Grep, at_most: 2}`. `agent` applies unless the rule names its own."""
    fields = _mapping({data: True} if data in ("no_failures", "tool_choice") else data, "a rule")
    names = [key for key in fields if key in RULE_OPTIONS]
    if not names:
        first = next((key for key in fields if key != "agent"), "")
        raise ExpectationError(unknown("rule", first, RULE_OPTIONS), first)
    if len(names) > 1:
        raise ExpectationError(f"`{names[0]}` and `{names[1]}` are two rules. Start each with its own `-`.", names[1])
    [name] = names
    _mapping(fields, "a rule", (name, *RULE_OPTIONS[name], "agent"))
    return _build_rule(name, fields, _field(fields, "agent", _name) or agent)


def _build_rule(name: str, fields: Mapping[str, Any], agent: str | None) -> Rule:
    def flag(key: str) -> bool:
        return bool(_field(fields, key, _boolean))

    def names(key: str) -> Any:
        return _field(fields, key, lambda items: _each(items, key, _name))

    match name:
        case "called":
            options = {key: _field(fields, key, _given) for key in RULE_OPTIONS[name]}
            return rules.Called(_field(fields, name, parse_call), **options, agent=agent)
        case "never":
            return rules.Never(_field(fields, name, parse_call), agent=agent)
        case "only":
            return rules.Only(_field(fields, name, lambda items: _each(items, name, parse_call)), agent=agent)
        case "before":
            pair = _field(fields, name, lambda items: _each(items, name, parse_call))
            if len(pair) != 2:
                raise ExpectationError("before takes two calls, the earlier one first.", name)
            return rules.Before(pair[0], pair[1], flag("optional"), agent=agent)
        case "skill":
            return rules.SkillUsed(_field(fields, name, _text_or_pattern), agent=agent)
        case "subagent":
            return rules.SubagentUsed(_field(fields, name, _text_or_pattern), agent=agent)
        case "final_text":
            return rules.FinalText(_field(fields, name, _text_or_pattern), agent=agent)
        case "final_json":
            return rules.FinalJson(
                _field(fields, name, lambda data: parse_value(_given(data))), flag("exact"), agent=agent
            )
    if fields[name] is not True:
        raise ExpectationError(f"write `{name}: true`, with any options beside it, or leave the rule out.", name)
    if name == "no_failures":
        return rules.NoFailures(agent=agent)
    return rules.ToolChoice(flag("read_only"), names("allow") or (), names("offered"), agent=agent)


def _is_pattern(data: object) -> bool:
    if not isinstance(data, Mapping):
        return False
    return any(key in _PATTERN_KEYS or (len(data) == 1 and str(key).startswith("$")) for key in data)


def _parse_pattern(name: str, operand: Any) -> object:
    if name in _TEXT_PATTERNS:
        return _TEXT_PATTERNS[name](operand)
    if name in _BARE_PATTERNS:
        if operand is not True:
            raise ExpectationError(f"write `{name}: true`.")
        return _BARE_PATTERNS[name]()
    if name == "$contains":
        return patterns.contains(parse_value(_given(operand)))
    if name == "$one_of":
        return patterns.one_of(*_each(operand, name, parse_value))
    if name == "$literal":
        return patterns.plain(operand)
    raise ExpectationError(unknown("pattern", name, _PATTERN_KEYS))


def _mapping(data: object, what: str, keys: Iterable[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(data, Mapping):
        raise ExpectationError(f"{what} must be keys with values, not {spell(data)}.")
    for key in data:
        if keys is not None and key not in keys:
            raise ExpectationError(unknown("key", key, keys), key)
    return data


def _field(fields: Mapping[str, Any], key: str, parse: Callable[[Any], Any]) -> Any:
    with inside(key):
        return parse(fields[key]) if key in fields else None


def _each(data: object, what: str, parse: Callable[[Any], Any]) -> tuple[Any, ...]:
    if not isinstance(data, list) or not data:
        raise ExpectationError(f"{what} must be a list of at least one item, not {spell(data)}.")
    parsed = []
    for position, item in enumerate(data):
        with inside(position):
            parsed.append(parse(item))
    return tuple(parsed)


def _given(data: object) -> object:
    if data is None:
        raise ExpectationError("a value is missing here.")
    return data


def _name(data: object) -> str:
    if not isinstance(data, str) or not data:
        raise ExpectationError(f"a name is needed here, not {spell(data)}.")
    return data


def _boolean(data: object) -> bool:
    if not isinstance(data, bool):
        raise ExpectationError(f"true or false is needed here, not {spell(data)}.")
    return data


def _text_or_pattern(data: object) -> str | Pattern:
    value = parse_value(data)
    if not isinstance(value, str | Pattern):
        raise ExpectationError(f"text or a pattern is needed here, not {spell(data)}. Put text in quotes.")
    return value
