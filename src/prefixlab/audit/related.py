"""Find the earlier request that shares most content with this one, through an index."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

_SENTENCES_KEPT = 24
_SENTENCES_ASKED = 16  # fewer, so that an edit cannot push one out of the other text's sample
_SHORT = 200  # characters; a shorter block is matched whole or not at all
_CANDIDATES = 4
_NEXT_TO_NOTHING = 0.1


class ContentIndex:
    """Texts are matched whole, and new ones also by a sample of their sentences."""

    def __init__(self) -> None:
        self._texts: list[Sequence[str]] = []  # of each request
        self._latest_with: dict[str | int, int] = {}  # text or sentence -> request number
        self._sampled: dict[str, dict[int, float]] = {}

    def add(self, texts: Sequence[str]) -> int | None:
        """Index the next request, and return the number of its related one."""
        votes: Counter[int] = Counter()
        latest_with, deepest = self._latest_with, None
        sentences: list[int] = []
        for text in texts:
            holder = latest_with.get(text)
            if holder is not None:
                votes[holder] += len(text)
                deepest = holder
                continue
            for sentence, weight in self._sample(text).items():
                sentences.append(sentence)
                if (holder := latest_with.get(sentence)) is not None:
                    votes[holder] += int(weight)
        # Only the latest holder of a text gets its vote, so score the likeliest ones in full.
        candidates = {number for number, _ in votes.most_common(_CANDIDATES)}
        candidates |= set() if deepest is None else {deepest}
        scores = [(self.overlap(texts, self._texts[number]), number) for number in candidates]
        latest_with.update(dict.fromkeys((*texts, *sentences), len(self._texts)))
        self._texts.append(texts)
        if not scores:
            return None
        score, best = max(scores)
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
            data = text.encode(errors="replace")
            for ending in (b". ", b"\\n", b'","', "。".encode()):
                data = data.replace(ending, b"\n")
            sizes: dict[int, float] = {}
            for sentence in set(data.split(b"\n")):
                size, sentence = len(sentence), sentence.translate(None, b" \t\r.")
                if size > _SHORT:  # one change should not hide a long sentence
                    sizes[zlib.crc32(sentence[:80])] = sizes[zlib.crc32(sentence[-80:])] = size / 2
                elif size > 8:
                    sizes[zlib.crc32(sentence)] = size
            lowest = sorted(sizes)[:_SENTENCES_KEPT]
            asked = {key: sizes[key] for key in lowest[:_SENTENCES_ASKED]}
            scale = len(text) / (sum(asked.values()) or 1)
            self._sampled[text] = {key: asked.get(key, 0) * scale for key in lowest}
        return self._sampled[text]
