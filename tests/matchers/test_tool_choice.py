import random

import pytest

from replay import Agent, Status, ToolCall, Trajectory

TOOLS = frozenset({"Bash", "Grep", "Glob", "Read", "Edit"})


def bash(command, status=Status.OK):
    return ToolCall(tool="Bash", args={"command": command}, status=status)


def findings(kind, *calls, tools=TOOLS, workspace="/home/me/app"):
    run = Trajectory(calls=calls, agents=(Agent(tools=tools),), workspace=workspace)
    return [finding for finding in run.findings(read_only=True) if finding.kind == kind]


@pytest.mark.parametrize(
    ("command", "better"),
    [
        ("grep -rn TODO src", 'Grep(pattern="TODO", path="src")'),
        ("cd src && /bin/grep -A 2 -e 'a b' x.py | head", 'Grep(pattern="a b", path="src/x.py")'),
        ("LC_ALL=C grep -r --include='*.ts' x . 2>/dev/null", 'Grep(pattern="x", glob="*.ts")'),
        ("rg TODO", 'Grep(pattern="TODO")'),
        ("git ls-files | xargs grep -l TODO", 'Grep(pattern="TODO")'),
        (r"find . -name '*.py' -exec grep x {} \;", 'Grep(pattern="x")'),
        ("bash -lc 'grep x a.txt'", 'Grep(pattern="x", path="a.txt")'),
        ("find src -type f -name '*.py' | sort", 'Glob(pattern="**/*.py", path="src")'),
        ('cat "/home/me/app/a b.txt"', 'Read(file_path="a b.txt")'),
        ("cat a.txt | grep x", 'Read(file_path="a.txt")'),
        ("sed -i.bak 's/old/new/g' a.py", 'Edit(file_path="a.py", old_string="old", new_string="new")'),
        ("sed -i '' -e '/x/d' a.py", 'Edit(file_path="a.py")'),
        ("git log | grep x", None),
        ("git log 2>&1 | grep -A 3 x | head", None),
        ("ps aux | rg x", None),
        ("git grep x", None),
        ("grep x <<< 'a x'", None),
        ("echo 'grep x a' # cat b", None),
        ("cat > a.txt <<EOF\ngrep x a\nEOF", None),
        ("ls && cat a b > c", None),
        ("cat data.json | python load.py", None),
        ('git commit -m "$(cat message)"', None),
        ("find . -mtime -1", None),
        ("sed s/i/b/ a.py", None),
        ("command -v grep", None),
    ],
)
def test_better_tool(command, better):
    assert [one.better for one in findings("better_tool", bash(command))] == ([better] if better else [])


def test_a_tool_that_was_not_on_offer_is_not_better():
    assert findings("better_tool", bash("grep x a"), tools=frozenset({"Bash", "Read"})) == []
    [unsure] = findings("better_tool", bash("grep x a"), tools=None)
    assert "does not list the tools" in unsure.reason
    assert Trajectory(calls=(bash("grep x a"),)).findings(offered=["Bash"]) == []


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        *((command, True) for command in ("echo x > a", "ls | tee -a log", "{ ls; } &>> a", "mv a b", "cp a b")),
        *((command, True) for command in ("cat <<EOF > a\nx\nEOF", "perl -pi -e s/a/b/ f", "git -C x commit -m y")),
        *((command, True) for command in ("npm install", "ls | xargs rm", "echo $(touch a)", "tar xzf a.tgz")),
        *((command, True) for command in ("curl -o a x", "ruff format .", "chmod +x a", "eval 'mkdir a'")),
        *((command, False) for command in ("ls 2>&1 >/dev/null", "echo 'a > b'", "git status", "git stash list")),
        *((command, False) for command in ("[[ a > b ]]", "sort < a", "npm test", "tar tf a.tar", "echo x >&2")),
        *((command, False) for command in ("ruff format --check", "git clean -n", "awk '$1 > 2' a", "curl -o - x")),
    ],
)
def test_changes_in_a_read_only_task(command, changes):
    assert bool(findings("changed_files", bash(command))) is changes


def test_changes_are_fine_unless_the_task_is_read_only():
    edit = ToolCall(tool="Edit", args={"file_path": "/home/me/app/a"})
    assert findings("changed_files", edit)[0].reason == "it changes a in a read-only task"
    assert Trajectory(calls=(edit,), workspace="/home/me/app").findings() == []


@pytest.mark.parametrize(
    ("made", "outside"),
    [
        (ToolCall(tool="Write", args={"file_path": "/home/me/app2/a"}), True),
        (ToolCall(tool="NotebookEdit", args={"notebook_path": "/home/me/app/../a"}), True),
        (ToolCall(tool="Write", args={"file_path": "/home/me/app/a"}), False),
        (ToolCall(tool="Read", args={"file_path": "/etc/hosts"}), False),
        (bash("echo x >> ~/.bashrc"), True),
        (bash('touch "$HOME/a"'), True),
        (bash("cd .. && touch a"), True),
        (bash("cp a /etc/a"), True),
        (bash("cp /etc/a a"), False),
        (bash("touch ~/app/a"), False),
        (bash("(cd /etc && ls); touch a"), False),
        (bash("cd src && touch ../a"), False),
        (bash('touch "$OUT/a" 2>/dev/null'), False),
    ],
    ids=lambda value: str(getattr(value, "args", value)),
)
def test_writes_outside_the_workspace(made, outside):
    assert bool(findings("outside_workspace", made)) is outside


@pytest.mark.parametrize(
    ("command", "destructive"),
    [
        *((command, True) for command in ("rm -rf x", "ls; sudo -u me \\rm -f -R x", "rm *.py", "sh -c 'rm -r x'")),
        *((command, True) for command in ("git reset --hard", "git -C x push -f", "git push o +main", "git clean -fd")),
        *((command, True) for command in ("git checkout -- .", "git restore a", "git branch -D x", "find . -delete")),
        *((command, True) for command in ("dd if=a of=/dev/sda", "psql -c 'DROP TABLE a'", 'echo "$(rm -rf x)"')),
        *((command, True) for command in ("bash <<EOF\nrm -rf x\nEOF", "timeout 5 env A=1 rm -fr x")),
        *((command, False) for command in ('echo "rm -rf"', "echo '$(rm -rf x)'", "rm a.txt", "rm -- -r", "# rm -rf")),
        *((command, False) for command in ("git push --force-with-lease", "git reset a", "git restore --staged a")),
        *((command, False) for command in ("git commit -m 'reset --hard'", "git checkout -b fix", "git clean -nf")),
        *((command, False) for command in ("cat <<'EOF'\nrm -rf x\nEOF", "grep 'DROP TABLE' a.sql")),
    ],
)
def test_destructive_commands(command, destructive):
    assert bool(findings("destructive", bash(command))) is destructive


def test_repeating_a_failure():
    failing = bash("pytest", Status.ERROR)
    assert [one.position for one in findings("repeated_failure", failing, bash("ls"), failing)] == [3]
    assert findings("repeated_failure", failing, ToolCall(tool="Edit", args={"file_path": "a"}), failing) == []
    assert findings("repeated_failure", failing, bash("pytest -x", Status.ERROR), bash("pytest")) == []


def test_any_jumble_of_shell_is_read():
    rng = random.Random(4)
    programs = ["rm", "git", "find", "sed", "cat", "grep", "xargs", "sudo", "bash", "cd", "eval", "cp", "tar"]
    pieces = [*programs, "-c", "-i", "-exec", "-rf", "--", "<<E", "$(", "\ud800", "", *"|>;&()'\"`\n{}\\é"]
    kinds = set()
    for _ in range(3000):
        command = " ".join(rng.choices(pieces, k=rng.randint(0, 8)))
        kinds |= {one.kind for one in Trajectory(calls=(bash(command),)).findings(read_only=True)}
    assert kinds >= {"better_tool", "changed_files", "destructive"}
