import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """Third-party recordings and traces, which are not distributed with the project."""
    folder = os.environ.get("PREFIXLAB_TEST_DATA")
    if not folder:
        default = ROOT.parent / "shared" / "data"
        return default if default.is_dir() else pytest.skip("third-party test data is absent")
    assert Path(folder).is_dir(), f"PREFIXLAB_TEST_DATA is not a folder: {folder}"
    return Path(folder)


@pytest.fixture(scope="session")
def model():
    from prefixlab import load_model

    return load_model()


@pytest.fixture
def cli():
    """Run the real command, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "prefixlab", *map(str, arguments)]
        environment = os.environ | {"PYTHONUTF8": "1"} | options.pop("env", {})
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", env=environment, **options
        )

    return run
