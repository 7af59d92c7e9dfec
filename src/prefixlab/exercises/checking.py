"""Find an exercise's check by the function's name, run it, and report."""

import copy
import math
from collections.abc import Callable
from importlib import import_module
from numbers import Real
from textwrap import fill
from typing import Any

from prefixlab.errors import InputError

Attempt = Callable[..., Any]
_MODULES = ("prompts", "arithmetic", "tensors", "capstone")
_WIDTH = 96  # a notebook would break a longer line in the middle of a word


class Wrong(InputError):
    """What is wrong with the attempt."""


class _Blank(Exception):
    pass


def check(attempt: Attempt) -> None:
    """Print whether an exercise is solved. Never raises, so Run All goes on past blank ones."""
    lines = verdict(attempt).split("\n")
    print(*(fill(line, _WIDTH, subsequent_indent="  ") for line in lines), sep="\n")


def verdict(attempt: Attempt) -> str:
    name = getattr(attempt, "__name__", "")
    modules = (import_module(f"prefixlab.exercises.{module}") for module in _MODULES)
    checker = next(
        filter(None, (getattr(module, f"check_{name}", None) for module in modules)), None
    )
    if checker is None:
        return "✗ Pass check the exercise's function itself, under its original name."
    try:
        return f"✓ Correct. {checker(attempt)}"
    except _Blank:
        return f"○ Not started: replace the ... in {name}, and run this cell again."
    except InputError as error:
        return f"✗ Not yet. {error}"


def run(attempt: Attempt, *arguments: Any, may_be_none: bool = False) -> Any:
    """Call the learner's function, turning its failures into plain messages."""
    try:
        result = attempt(*arguments)
    except Exception as error:
        raise Wrong(
            f"{shown(attempt, arguments)} raised {type(error).__name__}: {error}"
        ) from error
    if result is ...:
        raise _Blank
    if result is None and not may_be_none:
        raise Wrong(f"{attempt.__name__} returned None. Is a return missing?")
    return result


def expect(
    attempt: Attempt, arguments: tuple, right: Any, advice: str, *slips: tuple[Any, str]
) -> None:
    """`slips` pairs the result of a likely mistake with what to say about it."""
    result = run(attempt, *copy.deepcopy(arguments), may_be_none=right is None)
    if not _same(result, right):
        advice = next((words for value, words in slips if _same(result, value)), advice)
        raise Wrong(
            f"{shown(attempt, arguments)} gave {_brief(result)}, not {_brief(right)}. {advice}"
        )


def shown(attempt: Attempt, arguments: tuple) -> str:
    listed = ", ".join(map(repr, arguments))
    return (
        f"{attempt.__name__}({listed if len(listed) < 160 and ' at 0x' not in listed else '...'})"
    )


def _brief(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)[:160]


def _same(result: Any, right: Any) -> bool:
    if isinstance(right, Real):
        return isinstance(result, Real) and math.isclose(result, right, rel_tol=1e-6, abs_tol=1e-12)
    if isinstance(right, list | tuple):
        return (
            isinstance(result, list | tuple)
            and len(result) == len(right)
            and all(map(_same, result, right))
        )
    return type(result) is type(right) and result == right
