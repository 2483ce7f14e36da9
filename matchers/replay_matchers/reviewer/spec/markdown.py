"""A spec in Markdown, with bullets or tables under English or Korean headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from replay_matchers.reviewer.errors import ReviewError
from replay_matchers.reviewer.spec.lines import behavior_in, category_of, export_in, is_nothing, named_category
from replay_matchers.reviewer.spec.model import Behavior, Clause, Export, Spec

_SECTIONS = {
    "exports": r"exports?|public api|내보내기|익스포트|공개 (?:api|인터페이스)",
    "behaviors": r"behaviou?rs?|동작|행위|행동",
    "contracts": r"contracts?|계약",
}
_EXPORT_KINDS = {
    "function": r"function|method|command|함수|메서드",
    "class": r"class|클래스",
    "enum": r"enum|열거",
    "type": r"type|interface|struct|타입",
    "variable": r"variable|constant|변수|상수",
    "tool": r"tool",
    "skill": r"skill",
    "subagent": r"agent",
}
_CLAUSE_KINDS = {
    "preconditions": r"pre-?conditions?|requires|사전 ?조건|전제 ?조건",
    "postconditions": r"post-?conditions?|ensures|returns|사후 ?조건",
    "throws": r"throws|raises|errors?|panics|예외",
    "invariants": r"invariants?|불변(?:식| ?조건)",
}
_COLUMNS = {
    "given": r"input|given|when|condition|scenario|입력|조건",
    "outcome": r"output|then|result|expect|outcome|출력|결과",
    "category": r"category|kind|분류",
}
# Among exports, these describe and name nothing to call: "Exit status: 0 or 2", "`.ignore`: one glob to a line".
_REMARK = re.compile(r"[A-Z][a-z]+(?: [a-z]+)+:|`(?:\.\w+|[\w-]+\.(?:json|ya?ml|toml|txt|md))`:")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")


def _first(forms: dict[str, str], text: str, *, whole: bool = False) -> str:
    find = re.fullmatch if whole else re.search
    return next((name for name, form in forms.items() if find(form, text.lower())), "")


@dataclass
class _Reader:
    file: str
    name: str = ""
    section: str = ""
    depth: int = 0
    subheading: str = ""
    function: str = ""
    clause_kind: str = ""
    columns: list[str] = field(default_factory=list)
    exports: list[Export] = field(default_factory=list)
    behaviors: list[Behavior] = field(default_factory=list)
    clauses: list[Clause] = field(default_factory=list)

    def heading(self, depth: int, title: str) -> None:
        bare = re.sub(r"^\d+[.)]? *|\([^()]*\)|[*_`:]", "", title).strip()
        if section := _first(_SECTIONS, bare, whole=True):
            self.section, self.depth, self.subheading, self.function, self.clause_kind = section, depth, "", "", ""
        elif self.section and depth > self.depth:
            self.subheading, self.clause_kind = bare, _first(_CLAUSE_KINDS, bare, whole=True)
            if not self.clause_kind and (export := export_in(title)):
                self.function = export.name
            if self.section == "exports" and ("`" in title or "(" in title or not _is_group(bare)):
                self.exports += filter(None, [export_in(title)])
                self.subheading = "described"  # the bullets below are about this export
        else:
            self.name, self.section = self.name or (title if depth == 1 else ""), ""

    def bullet(self, text: str, line: int, *, nested: bool) -> None:
        if self.section == "exports" and not nested and self.subheading != "described":
            if not _REMARK.match(text):
                self._export(text, _first(_EXPORT_KINDS, self.subheading), line)
        elif self.section == "behaviors":
            behavior = behavior_in(text, named_category(self.subheading))
            if not behavior.given:
                raise ReviewError(self.file, "a behavior is written `input → outcome`, and this has no input", line)
            if not behavior.outcome and text.rstrip("*").endswith(":"):
                self.subheading = text
            else:
                self.behaviors.append(behavior)
        elif self.section == "contracts":
            label, colon, rest = text.partition(":")
            kind = _first(_CLAUSE_KINDS, label.strip("*_ "), whole=True) if colon else ""
            self.clause_kind = kind or (self.clause_kind if nested or self.subheading != self.function else "")
            self._clause(self.function, self.clause_kind or "invariants", rest.lstrip("*_ ") if kind else text)

    def row(self, cells: list[str], line: int) -> None:
        if not self.columns:
            self.columns = [cell.strip("*_ ") for cell in cells]
        elif all(re.fullmatch(r":?-+:?", cell) for cell in cells) or all(map(is_nothing, cells)):
            return
        elif self.section and len(cells) != len(self.columns):
            problem = f"this row has {len(cells)} cells under {len(self.columns)} headings; write a | in a cell as \\|"
            raise ReviewError(self.file, problem, line)
        elif self.section == "exports":
            kinds = (cell for title, cell in zip(self.columns, cells, strict=True) if title.lower() in ("kind", "type"))
            self._export(cells[0], _first(_EXPORT_KINDS, next(kinds, self.subheading)), line, "".join(cells[1:2]))
        elif self.section == "behaviors":
            named = {_first(_COLUMNS, title): cell for title, cell in zip(self.columns, cells, strict=True)}
            given, outcome = named.get("given", cells[0]), named.get("outcome", "".join(cells[1:2]))
            category = named_category(named.get("category") or self.subheading) or category_of(outcome)
            self.behaviors.append(Behavior(given, outcome, category))
        elif self.section == "contracts":
            kinds_by_column = [_first(_CLAUSE_KINDS, title, whole=True) for title in self.columns]
            export = None if kinds_by_column[0] else export_in(cells[0])
            if not any(kinds_by_column):
                raise ReviewError(self.file, f"a table of contracts needs one of {', '.join(_CLAUSE_KINDS)}", line)
            for kind, cell in zip(kinds_by_column, cells, strict=True):
                self._clause(export.name if export else self.function, kind, cell if kind else "")

    def _export(self, text: str, kind: str, line: int, signature: str = "") -> None:
        export = export_in(text, kind or ("function" if signature.strip("`").startswith("(") else ""))
        if export is None:
            raise ReviewError(self.file, "an export starts with its name, as in `parse(text: string)`", line)
        self.exports.append(replace(export, signature=export.signature + signature.strip("`")))

    def _clause(self, function: str, kind: str, text: str) -> None:
        if not is_nothing(text):
            self.clauses.append(Clause(function, kind, text.strip()))


def _is_group(title: str) -> bool:
    return " " in title or bool(_first(_EXPORT_KINDS, title) and not re.search(r".[A-Z_]", title)) or title.istitle()


def read_markdown(text: str, file: str) -> Spec:
    reader = _Reader(file)
    for number, line in _logical_lines(text, file):
        bare = line.strip()
        if heading := re.match(r"(#{1,6})\s+(.*)", bare):
            reader.heading(len(heading[1]), heading[2].rstrip("# "))
        elif bare.startswith("|"):
            reader.row(_cells(bare), number)
            continue
        elif bullet := _BULLET.match(bare):
            if not is_nothing(bare[bullet.end() :]):
                reader.bullet(bare[bullet.end() :], number, nested=len(line) - len(line.lstrip()) > 1)
        elif (reader.section, True) in (("behaviors", "→" in bare or "->" in bare), ("contracts", bare[:2] == "**")):
            reader.bullet(bare, number, nested=False)
        reader.columns = []
    return Spec(reader.name, tuple(dict.fromkeys(reader.exports)), tuple(reader.behaviors), tuple(reader.clauses))


def _cells(row: str) -> list[str]:
    cells = re.findall(r"((?:`[^`]*`|\\\||[^|])*+)\|", row[1:] if row.endswith("|") else f"{row[1:]}|")
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _logical_lines(text: str, file: str) -> Iterator[tuple[int, str]]:
    """Without comments and code blocks, and with a wrapped bullet on one line."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), text, flags=re.DOTALL)
    lines: list[tuple[int, str]] = []
    fence = 0
    for number, line in enumerate(text.replace("\t", "    ").split("\n"), 1):
        bare = line.strip()
        if bare.startswith(("```", "~~~")) and bare.count("```") < 2:
            fence = 0 if fence else number
        elif fence:
            continue
        elif lines and re.fullmatch(r"={3,}|-{3,}", bare) and lines[-1][1][:1].isalpha():
            lines[-1] = lines[-1][0], f"{'#' if bare[0] == '=' else '##'} {lines[-1][1]}"
        elif lines and bare and line[0] == " " and not _BULLET.match(bare) and _BULLET.match(lines[-1][1].lstrip()):
            lines[-1] = lines[-1][0], f"{lines[-1][1]} {bare}"
        else:
            lines.append((number, line))
    if fence:
        raise ReviewError(file, "this code block is never closed, which hides the rest of the spec", fence)
    return iter(lines)
