import pytest
from hypothesis import HealthCheck, settings

from support import Machine


@pytest.fixture
def laptop(tmp_path):
    """Where a run is recorded."""
    return Machine(tmp_path / "laptop")


@pytest.fixture
def runner(tmp_path):
    """Where it is replayed: another home, another folder, and no key."""
    machine = Machine(tmp_path / "runner", folder="work/checkout")
    del machine.env["ANTHROPIC_API_KEY"]
    return machine


settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
