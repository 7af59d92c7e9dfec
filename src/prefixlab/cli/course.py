"""`prefixlab lab`, `prefixlab fetch` and `prefixlab doctor`."""

from pathlib import Path
from typing import Annotated

import typer


def lab(
    folder: Annotated[Path, typer.Argument(help="Where your copy lives.")] = Path("my-course"),
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
    port: Annotated[int, typer.Option(help="The first port to try.")] = 8888,
    copy_only: Annotated[
        bool, typer.Option("--copy-only", help="Do not start JupyterLab.")
    ] = False,
) -> None:
    """Copy the lessons to a folder of your own, and open the first in JupyterLab."""
    from prefixlab.course.files import copy_lessons
    from prefixlab.course.launch import fetch_model, open_lab

    for line in copy_lessons(folder):
        print(line)
    if not copy_only:
        fetch_model()
        raise typer.Exit(open_lab(folder, port=port, browser=browser))


def fetch(
    folder: Annotated[
        Path | None, typer.Argument(help="Also copy it here, to use offline.")
    ] = None,
) -> None:
    """Download the local model."""
    from prefixlab.course.launch import fetch_model

    print(f"The model is ready in {fetch_model(folder)}")


def doctor() -> None:
    """Check that this machine can run the course, and say how to fix what cannot."""
    from prefixlab.course.doctor import checks

    healthy = True
    for found, fix in checks():
        print(f"FAIL  {found}\n      Fix: {fix}" if fix else f"ok    {found}")
        healthy &= not fix
    raise typer.Exit(0 if healthy else 1)
