"""Find the earlier request that shares most content with this one, through an index."""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from prefixlab.tokens import shared_length

_SENTENCES_KEPT = 24
_SENTENCES_ASKED = 16  # fewer, so that an edit cannot push one out of the other text's sample
_SHORT = 200  # characters; a shorter block is matched whole or not at all
# A sentence ends at a full stop, a JSON quote or escape, or the last byte of "。".
_ENDINGS = bytes.maketrans(b'."\\\x82', b"\n" * 4)
_CANDIDATES = 4
_NEXT_TO_NOTHING = 0.1


class ContentIndex:
    """Texts are matched whole, and new ones also by a sample of their sentences."""

    def __init__(self) -> None:
        self._texts: list[Sequence[str]] = []  # of each request
        self._latest_with: dict[str | int, int] = {}  # text or sentence -> request number
        self._ending_in: dict[Hashable, int] = {}  # a whole request's key -> its number
        self._sampled: dict[str, dict[int, float]] = {}

    def add(self, texts: Sequence[str], keys: Sequence[Hashable]) -> int | None:
        """Index the next request, and return the number of its related one.

        `keys` stand for its prefixes, one for each text.
        """
        continued = next(
            (self._ending_in[key] for key in reversed(keys) if key in self._ending_in), None
        )
        known = 0 if continued is None else len(self._texts[continued])
        # The usual case, a next turn with only new text, needs no search.
        votes, sentences = self._votes(texts[known:])
        related = continued
        if votes or continued is None:
            votes += self._votes(texts[:known])[0]
            best = self._best(texts, votes)
            # A conversation's own previous turn beats another that merely says similar things.
            if best is not None and shared_length(texts, self._texts[best]) >= known:
                related = best
        number = len(self._texts)
        self._latest_with.update(dict.fromkeys((*texts, *sentences), number))
        self._ending_in.update(dict.fromkeys(keys[-1:], number))
        self._texts.append(texts)
        return related

    def _votes(self, texts: Sequence[str]) -> tuple[Counter[int], list[int]]:
        """Each text votes for the latest request that holds it. Also returns new texts' samples."""
        votes: Counter[int] = Counter()
        sentences: list[int] = []
        for text in texts:
            if (holder := self._latest_with.get(text)) is not None:
                votes[holder] += len(text)
                continue
            for sentence, weight in self._sample(text).items():
                sentences.append(sentence)
                if (holder := self._latest_with.get(sentence)) is not None:
                    votes[holder] += int(weight)
        return votes, sentences

    def _best(self, texts: Sequence[str], votes: Counter[int]) -> int | None:
        if not votes:
            return None
        # Only the latest holder of a text gets its vote, so score the likeliest ones in full.
        likeliest = votes.most_common(_CANDIDATES)
        score, best = max((self.overlap(texts, self._texts[n]), n) for n, _ in likeliest)
        smaller = min(sum(map(len, texts)), sum(map(len, self._texts[best])))
        return best if score >= _NEXT_TO_NOTHING * smaller else None

    def overlap(self, texts: Iterable[str], others: Iterable[str]) -> float:
        """About how many characters of `texts` also stand somewhere in `others`."""
        mine, theirs = set(texts), set(others)
        score = float(sum(map(len, mine & theirs)))
        if only_mine := [text for text in mine - theirs if len(text) >= _SHORT]:
            known = {sentence for text in theirs - mine for sentence in self._sample(text)}
            for text in only_mine if known else ():
                score += sum(w for sentence, w in self._sample(text).items() if sentence in known)
        return round(score)

    def _sample(self, text: str) -> dict[int, float]:
        """The sentences with the lowest hashes, each weighted by the share it stands for."""
        if len(text) < _SHORT:
            return {}
        if text not in self._sampled:
            data = text.encode(errors="replace").translate(_ENDINGS, b" \t\r")
            sizes: dict[int, float] = {}
            for sentence in set(data.split(b"\n")):
                size = len(sentence)
                if size > _SHORT:  # one change should not hide a long sentence
                    sizes[zlib.crc32(sentence[:80])] = sizes[zlib.crc32(sentence[-80:])] = size / 2
                elif size > 8:
                    sizes[zlib.crc32(sentence)] = size
            lowest = sorted(sizes)[:_SENTENCES_KEPT]
            asked = {key: sizes[key] for key in lowest[:_SENTENCES_ASKED]}
            scale = len(text) / (sum(asked.values()) or 1)
            self._sampled[text] = {key: asked.get(key, 0) * scale for key in lowest}
        return self._sampled[text]
