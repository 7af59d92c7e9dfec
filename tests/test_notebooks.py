import subprocess
import sys

import nbformat
import pytest

from tools import lessons


def stored(name):
    return nbformat.read(lessons.ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


def test_each_notebook_has_a_lesson():
    assert (
        sorted(file.stem for file in (lessons.ROOT / "notebooks").glob("*.ipynb"))
        == lessons.names()
    )


@pytest.mark.parametrize("name", lessons.names())
def test_notebook_is_built_from_its_lesson_and_reads_without_running(name):
    book = stored(name)
    assert [c.source for c in book.cells] == [c.source for c in lessons.notebook(name).cells], (
        "run: python -m tools.build"
    )
    assert len(nbformat.writes(book).encode()) < 600_000
    assert "widgets" not in book.metadata
    code = [cell for cell in book.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code)  # nbval skips a cell that never ran
    for cell in code:
        assert all(output.get("name") != "stderr" for output in cell.outputs)
        assert all(
            set(output.get("data", ())) <= {"text/plain", "image/png"} for output in cell.outputs
        )
    labs = [cell for cell in code if "labs." in cell.source]
    assert labs and all("image/png" in cell.outputs[-1].data for cell in labs)


@pytest.mark.parametrize("name", lessons.names())
def test_cells_are_short_and_fit_the_window(name):
    for cell in lessons.notebook(name).cells:
        if cell.cell_type == "code":
            lines = [
                x for x in cell.source.split("\n") if x and not x.startswith(("import", "from"))
            ]
            assert len(lines) <= 15 and all(len(line) <= 100 for line in lines), cell.source


@pytest.mark.parametrize(
    ("old", "new"), [("2324 read", "2325 read"), ("$1.08", "$1.09")], ids=["count", "cost"]
)
def test_nbval_notices_a_changed_figure(tmp_path, old, new):
    text = nbformat.writes(stored("08_ttl_and_timing"))
    assert old in text
    (tmp_path / "changed.ipynb").write_text(text.replace(old, new), encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--nbval",
        "-p",
        "conftest",
        "-c",
        "pyproject.toml",
        "--color=no",
    ]
    result = subprocess.run(
        [*command, tmp_path / "changed.ipynb"],
        cwd=lessons.ROOT,
        capture_output=True,
        encoding="utf-8",
    )
    assert "1 failed" in result.stdout and new in result.stdout


def test_lessons_without_tensors_never_import_torch():
    cells = [
        c.source
        for name in lessons.names()[6:12]
        for c in stored(name).cells[:3]
        if c.cell_type == "code"
    ]
    subprocess.run(
        [sys.executable, "-c", "\n".join([*cells, "assert 'torch' not in sys.modules"])], check=True
    )
