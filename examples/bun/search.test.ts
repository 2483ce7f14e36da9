// Any test runner will do: this one needs only `replay` and `claude` on PATH. The cassette's answers are scripted.
import { expect, test } from "bun:test";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

function replaySearch(prepare = (workspace: string) => {}) {
  const scratch = mkdtempSync(join(tmpdir(), "search-"));
  const cwd = join(scratch, "project");
  cpSync(join(import.meta.dir, "project"), cwd, { recursive: true });
  prepare(cwd);
  const claude = ["claude", "-p", "Find the TODOs", "--output-format", "stream-json", "--verbose", "--allowedTools", "Grep"];
  const cassette = join(import.meta.dir, "todos.cassette");
  const env = { PATH: process.env.PATH, HOME: scratch, TMPDIR: tmpdir() };
  const run = Bun.spawnSync(["replay", "serve", cassette, "--port", "0", "--", ...claude], { cwd, env });
  rmSync(scratch, { recursive: true });
  return run;
}

test("the agent searches with Grep", () => {
  const run = replaySearch();
  expect(run.exitCode, run.stderr.toString()).toBe(0);

  const expected = join(import.meta.dir, "expected.yaml");
  const match = Bun.spawnSync(["replay", "match", "-", expected, "--json"], { stdin: run.stdout });
  const verdict = JSON.parse(match.stdout.toString());
  expect(verdict.passed, verdict.message).toBe(true);
}, 60_000);

test("a new CLAUDE.md makes the cassette stale", () => {
  const run = replaySearch((workspace) => writeFileSync(join(workspace, "CLAUDE.md"), "Never search."));
  expect(run.exitCode).toBe(3);
  expect(run.stderr.toString()).toContain("+ Never search.");
}, 60_000);
