import os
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
