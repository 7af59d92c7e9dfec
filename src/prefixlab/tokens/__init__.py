"""Count a prompt's tokens without torch: exactly with the local tokenizer, or by estimate."""

from collections.abc import Sequence


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many items two sequences have in common before they first differ."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))
