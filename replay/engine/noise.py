"""What well-known commands print about the machine and not about the work."""

import re
from functools import cache

# A literal that must be present, a pattern, and what is left of it.
_ERASERS = (
    ("\r", r"\r+$", ""),
    ("\x1b[", r"\x1b\[[\d;]{0,24}m", ""),
    ("total ", r"^total \d+(?:\.\d+)?[BKMG]?\n(?=[-dlbcps][-rwxsStT]{9})", ""),
    (
        "rw",
        r"^([-dlbcps])[-r][-w]([-xsS])[-rwxsStT]{6}[@+.]? +\d+ +\S+ +(?:\S+ +)?[\d.,]+[BKMGT]? +"
        r"(?:\w{3} +\d+|\d+ \w{3}|\d{4}-\d\d-\d\d) +[\d:.]+(?: [+-]\d{4})? ",
        r"\1\2 ",
    ),
    ("Author:", r"^(commit [0-9a-f]{7}.*\n(?:Merge: .*\n)?)Author: .*\n(?:Date: .*)?", r"\1Author:"),
    ("(HEAD", r"(?<=[0-9a-f]{7}) \(HEAD[^()\n]{0,400}\)", ""),
    ("(origin/", r"(?<=[0-9a-f]{7}) \(origin/[^()\n]{0,400}\)", ""),
    ("On branch", r"^On branch \S+\n(?:Your branch .*\n(?:  \(use .*\n)?\n?)?", ""),
    ("...origin/", r"(?<=\S)\.\.\.origin/\S{1,200}(?: \[[\w, ]{1,40}\])?$", ""),
    ("(no branch)", r"^## HEAD \(no branch\)$", "## HEAD"),
    ("HEAD detached", r"^HEAD detached (?:at|from) \S+\n", ""),
    ("] ", r"^\[(?:detached HEAD|[^\s\]]{1,200}) ((?:\(root-commit\) )?[0-9a-f]{7,12}\] )", r"[\1"),
    ("platform ", r"^platform \w+ -- Python .*(?=\n)", "platform"),
    ("plugins: ", r"(?:(?<=\n)plugins: [\w.-]+-\d.*\n)(?=(?:\w+: .*\n){0,4}collect)", ""),
    ("==", r"^={2,} (?=\S)|(?<=[^=\n]) ={2,}$", "="),
    ("%]", r"(?<! ) +\[ *\d+%\]$", ""),
    ("-packages/", r"""(?<![^\s"'(])[^\s"'(]{0,400}/(?:site|dist)-packages/""", "site-packages/"),
    # Jest, Mocha and Bun leave out the time of a quick test.
    ("ms", r"^( *(?:[✓✔✕✗×√]|\((?:pass|fail)\)).{0,400}?) [(\[]?[\d.]{1,12} ?ms[)\]]?$", r"\1"),
    (", estimated ", r", estimated \d+ s$", ""),
    ("\t(cached)", r"\t\(cached\)$", "\t0.000s"),
    # BSD pads the counts of `wc` and `uniq -c` otherwise than GNU.
    (" ", r"^ *(\d+) +(\d+) +(\d+)(?= |$)", r"\1 \2 \3"),
    (" ", r"^ +(?=\d+(?: |$))", ""),
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


def without_noise(output: str) -> str:
    for literal, pattern, rest in _ERASERS:
        if literal in output:
            output = _compiled(pattern).sub(rest, output)
    return output


def without_cassettes(listing: str) -> str:
    """A run that lists files sees its own cassette when replayed, and the journal of it when recorded."""
    if ".cassette" not in listing:
        return listing
    ours = _compiled(r"\.cassette(?:\.[0-9a-f]{8})?(?:\.(?:partial|tmp|new))?$")
    return "\n".join(line for line in listing.split("\n") if not ours.search(line[-40:]))
