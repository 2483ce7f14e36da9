"""What the commands that read runs have in common."""

from pathlib import Path

import click

from replay.sources.load import load_trajectory
from replay_matchers.trajectory import Trajectory


def read_run(path: Path) -> Trajectory:
    run = load_trajectory(path)
    for warning in run.warnings:
        click.echo(f"replay: {warning}", err=True)
    return run
