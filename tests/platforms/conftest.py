"""Each place where the course runs, rebuilt as closely as one Linux machine allows.

These tests use the last commit, and need git and micromamba.
"""

import os
import shutil
import subprocess

import pytest

from tools.lessons import ROOT


@pytest.fixture
def sh():
    def run(*command, env=None, **options):
        result = subprocess.run(
            list(map(str, command)),
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            **options,
        )
        assert result.returncode == 0, result.stdout[-5000:] + result.stderr[-5000:]
        return result.stdout

    return run


@pytest.fixture
def clone(tmp_path, sh):
    sh("git", "clone", ROOT, tmp_path / "clone")
    yield tmp_path / "clone"
    shutil.rmtree(tmp_path)  # these environments take gigabytes
