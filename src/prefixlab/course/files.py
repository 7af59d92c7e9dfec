"""Find the course's notebooks, and give the learner a copy of their own."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from prefixlab.errors import SetupError

_PACKAGE = Path(__file__).parent.parent


def course_files() -> Path:
    """The folder with notebooks/ and assets/: inside the wheel, or the root of a checkout."""
    packaged = _PACKAGE / "_course"
    return packaged if packaged.is_dir() else _PACKAGE.parent.parent


def copy_lessons(folder: Path) -> Iterator[str]:
    """Copy the notebooks without their outputs, and yield what the learner should know.

    A file that exists is never written to. When its lesson has changed since it was copied, the
    new version goes into updates/.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for source in sorted((course_files() / "notebooks").glob("*.ipynb")):
            text, version = _without_outputs(source)
            target = folder / source.name
            if target.exists() and version not in target.read_text(
                encoding="utf-8", errors="replace"
            ):
                target = folder / "updates" / f"{source.stem}-{version[:6]}.ipynb"
                if not target.exists():
                    yield f"{source.name} has a newer version. Yours is kept; the new one is {target}"
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                partial = target.with_name(f".{target.name}.partial")  # a full disk leaves no stump
                partial.write_text(text, encoding="utf-8")
                partial.replace(target)
    except OSError as error:
        raise SetupError(f"Could not copy the lessons to {folder}: {error.strerror}.") from error


def _without_outputs(source: Path) -> tuple[str, str]:
    notebook = json.loads(source.read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    version = hashlib.sha256(
        repr([cell["source"] for cell in notebook["cells"]]).encode()
    ).hexdigest()[:16]
    notebook["metadata"]["prefixlab"] = {"version": version}
    return json.dumps(notebook, indent=1, ensure_ascii=False), version
