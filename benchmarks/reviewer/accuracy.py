"""Precision and recall on the model-labelled set: `python benchmarks/reviewer/accuracy.py tuning|held_out [--list]`."""

import sys
from collections import Counter
from pathlib import Path

import yaml

from replay.reviewing import load_spec
from replay_matchers.reviewer.code import read_tests
from replay_matchers.reviewer.matching import evidence_in_tests, export_test


def verdicts(half):
    """For each pair: its module, its element, its label, and the reviewer's item."""
    for folder in sorted((Path(__file__).parent / half).iterdir()):
        spec, labels = load_spec(folder / "spec.md"), yaml.safe_load((folder / "labels.yaml").read_text())
        sources = {path.stem: path.read_bytes() for path in folder.glob("*.txt")}
        evidence = evidence_in_tests(spec, read_tests(sources, is_export=export_test(spec)))
        keys = [*(one.given for one in spec.behaviors), *(one.text for one in spec.clauses)]
        items = dict(
            zip((key.replace("`", "") for key in keys), [*evidence.behaviors, *evidence.contracts], strict=True)
        )
        for key, label in labels.items():
            yield folder.name, items[key.replace("`", "")].name, label, items[key.replace("`", "")]


def main(half, *flags):
    found = list(verdicts(half))
    counts = Counter((label, item.covered) for *_, label, item in found)
    right, wrong, missed = counts[True, True], counts[False, True], counts[True, False]
    for module, element, label, item in found if "--list" in flags else ():
        if label != item.covered:
            print(module, "MISSED" if label else "WRONG", element, item.place or "", "uncertain" * item.uncertain)
    doubtful = sum(label and item.uncertain for *_, label, item in found)
    print(f"{len(found)} pairs: precision {right}/{right + wrong} = {right / (right + wrong):.3f}, ", end="")
    print(f"recall {right}/{right + missed} = {right / (right + missed):.3f}; {doubtful} misses shown as uncertain")


if __name__ == "__main__":
    main(*sys.argv[1:])
