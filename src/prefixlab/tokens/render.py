"""Lay a prompt's blocks out as the local model's tokens."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from prefixlab.cache import Block
from prefixlab.tokens.tokenizer import Tokenizer

_SPEAKERS = {"tools": "system", "tool": "user"}


class Renderer:
    """A `TokenCounter` that is exact for the local model.

    Each block is tokenized alone, because later text could change a prefix's last token.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._encode = lru_cache(maxsize=4096)(lambda text: tuple(tokenizer.encode(text)))
        start, end = tokenizer.special("<|im_start|>"), tokenizer.special("<|im_end|>")
        self._start: tuple[int, ...] = () if start is None else (start,)
        self._end: tuple[int, ...] = (() if end is None else (end,)) + self._encode("\n")

    def tokens(self, blocks: Sequence[Block]) -> list[int]:
        """The whole prompt, up to where the answer begins."""
        ids = [token for index in range(len(blocks)) for token in self._block(blocks, index)]
        return [*ids, *self._end, *self._heading("assistant")]

    def count(self, blocks: Sequence[Block]) -> tuple[list[int], int]:
        sizes = [len(self._block(blocks, index)) for index in range(len(blocks))]
        return sizes, len(self.tokens([]))

    def split(self, blocks: Sequence[Block], index: int, cuts: Sequence[int]) -> list[tuple]:
        ids = self._block(blocks, index)
        return [ids[start:end] for start, end in pairwise([0, *cuts, len(ids)])]

    def _heading(self, role: str) -> tuple[int, ...]:
        return self._start + self._encode(f"{_SPEAKERS.get(role, role)}\n")

    def _block(self, blocks: Sequence[Block], index: int) -> tuple[int, ...]:
        block = blocks[index]
        content = self._encode(_stand_in(block.text) if block.kind == "image" else block.text)
        if not block.opens:
            return self._encode("\n") + content
        return (self._end if index else ()) + self._heading(block.role) + content


def _stand_in(image: str) -> str:
    return f"[image {zlib.crc32(image.encode()):010}]"
