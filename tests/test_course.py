"""Copying the lessons, fetching the model, and saying what is wrong with a machine."""

import errno
import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch

from prefixlab.course import files
from prefixlab.errors import SetupError
from prefixlab.model import load
from prefixlab.tokens.files import DEFAULT_MODEL, FLOAT32_FILE, is_downloaded
from tools.set_repository import public_address


def test_an_update_never_touches_the_learners_work(tmp_path, monkeypatch):
    source, mine = tmp_path / "source", tmp_path / "我的 course"
    shutil.copytree(files.course_files() / "notebooks", source / "notebooks")
    monkeypatch.setattr(files, "course_files", lambda: source)
    assert list(files.copy_lessons(mine)) == []
    tour = mine / "00_tour.ipynb"
    assert not any(cell.get("outputs") for cell in json.loads(tour.read_text("utf-8"))["cells"])
    answered = tour.read_text("utf-8").replace("return ...", "return 42")
    tour.write_text(answered, "utf-8")
    assert list(files.copy_lessons(mine)) == []

    lesson = source / "notebooks/00_tour.ipynb"
    lesson.write_text(lesson.read_text("utf-8").replace("The tour", "The new tour"), "utf-8")
    assert "Yours is kept" in next(iter(list(files.copy_lessons(mine))))
    assert tour.read_text("utf-8") == answered
    assert ["The new tour" in new.read_text("utf-8") for new in (mine / "updates").iterdir()] == [
        True
    ]
    assert list(files.copy_lessons(mine)) == []


def test_no_network_a_half_download_and_a_full_disk_all_recover(tmp_path, monkeypatch, model):
    monkeypatch.setenv("PREFIXLAB_HOME", str(tmp_path / "缓存 dir"))
    failing = {"model.safetensors"}

    def fetch(name, file, revision, local_dir):
        if file in failing:
            raise OSError("Connection lost")
        local_dir.mkdir(parents=True, exist_ok=True)
        shutil.copy(model.folder / file, local_dir)

    def full_disk(tensors, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(
        huggingface_hub, "list_repo_files", lambda *_, **__: ["config.json", "model.safetensors"]
    )
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
    with pytest.raises(SetupError, match="Check the network"):
        load.prepare(DEFAULT_MODEL)
    assert not is_downloaded(DEFAULT_MODEL)
    failing.clear()
    with monkeypatch.context() as patch, pytest.raises(SetupError, match="disk is full"):
        patch.setattr(torch, "save", full_disk)
        load.prepare(DEFAULT_MODEL)
    assert not list(tmp_path.rglob(FLOAT32_FILE))
    assert load.prepare(DEFAULT_MODEL).stat().st_size > 500e6


def test_one_offline_folder_serves_a_seat_without_being_written_to(tmp_path, cli):
    stick, home = tmp_path / "USB 模型", tmp_path / "home"
    assert cli("fetch", stick).returncode == 0
    before = {file: file.stat().st_mtime_ns for file in (stick, *stick.iterdir())}
    offline = {"HF_HUB_OFFLINE": "1", "PREFIXLAB_HOME": str(home)}
    missing = cli("doctor", env=offline)
    assert missing.returncode == 1 and "prefixlab fetch" in missing.stdout
    failed = cli("fetch", env=offline)
    assert "Check the network" in failed.stderr and "Traceback" not in failed.stderr
    result = cli("doctor", env=offline | {"PREFIXLAB_MODEL": str(stick)})
    assert result.returncode == 0 and "answered in" in result.stdout, result.stdout
    assert before == {file: file.stat().st_mtime_ns for file in (stick, *stick.iterdir())}
    assert not list(home.rglob("*.pt"))
    shutil.rmtree(stick)


def test_threads_follow_a_hubs_cpu_limit(monkeypatch):
    monkeypatch.setenv("CPU_LIMIT", "0.5")
    assert load._cpu_allowance() == 1


@pytest.mark.parametrize(
    "remote",
    [
        "git@github.com:a/b.git",
        "https://me:token@github.com/a/b.git",
        "ssh://git@github.com:22/a/b",
    ],
)
def test_the_public_address_holds_no_credentials(remote):
    assert public_address(remote) == "https://github.com/a/b"
    assert public_address(str(Path.cwd())).startswith("file://")
