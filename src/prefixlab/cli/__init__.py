"""The `prefixlab` command. Each subcommand imports what it needs, so that the others start fast."""

import sys

import typer

from prefixlab.cli import analysis, course
from prefixlab.errors import InputError, SetupError
from prefixlab.text import printable

app = typer.Typer(
    help="Prompt caching, from the tensors to the bill.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (analysis.explain, analysis.replay, course.lab, course.fetch, course.doctor):
    app.command()(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a prompt may hold what the terminal cannot show
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        print(f"prefixlab: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except SetupError as error:
        sys.exit(f"prefixlab: {error}")
