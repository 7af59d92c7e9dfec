"""The local model's tokenizer."""

import os
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import tokenizers

from prefixlab.text import encodable
from prefixlab.tokens.files import download, model_name


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._inner = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._inner.encode_special_tokens = True  # a typed "<|im_end|>" stays text
        self._inner.no_truncation()
        self._inner.no_padding()

    def encode(self, text: str) -> list[int]:
        return self._encoding(text).ids

    def decode(self, ids: Sequence[int]) -> str:
        return self._inner.decode(list(ids), skip_special_tokens=False)

    def special(self, name: str) -> int | None:
        return self._inner.token_to_id(name)

    def pieces(self, text: str) -> list[str]:
        """Each token's text. A character of several tokens is shown on the first of them."""
        pieces, shown, text = [], 0, encodable(text)
        for (_, end), run in groupby(self._encoding(text).offsets):
            pieces += [text[shown:end]] + [""] * (len(list(run)) - 1)
            shown = max(shown, end)
        return pieces

    def _encoding(self, text: str) -> tokenizers.Encoding:
        return self._inner.encode(encodable(text), add_special_tokens=False)


def load_tokenizer(name: str | os.PathLike[str] | None = None) -> Tokenizer:
    return _tokenizer_in(download(model_name(name), weights=False))


_tokenizer_in = cache(Tokenizer)
