import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("FLATWORK_PROGRAMS", 40)),
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def data() -> Path:
    if "FLATWORK_DATA" not in os.environ:
        pytest.skip("FLATWORK_DATA does not name the folder of real data")
    return Path(os.environ["FLATWORK_DATA"])


@pytest.fixture
def repository() -> Path:
    return Path(__file__).parents[2]
