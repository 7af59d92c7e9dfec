"""Prompts as text, coloured by what the cache did with each part."""

import html
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from prefixlab.errors import UnknownModel
from prefixlab.text import dollars, printable
from prefixlab.views.picture import Picture
from prefixlab.views.style import KINDS, MONO, card, monospace, paragraph, tinted

if TYPE_CHECKING:  # the base install shows reports, and has no tokenizer
    from prefixlab.provider import Receipt

_BLOCKS_SHOWN = 24


def token_strip(title: str, pieces: Sequence[str]) -> Picture:
    """Each token in a box of its own."""
    box = (
        "border:1px solid #999999;border-radius:3px;margin:2px;padding:1px 2px;display:inline-block"
    )
    boxes = (
        f'<span style="{box}">{html.escape(_visible(piece) or "…")}</span>' for piece in pieces
    )
    return Picture(f"{title}\n{list(pieces)}", card(title, monospace("".join(boxes))))


def reuse_text(pieces: Sequence[str], reused: int) -> str:
    """A prompt in two colours. Long stretches are shortened around the place where they meet."""
    kept, computed = "".join(pieces[:reused]), "".join(pieces[reused:])
    key = f"{tinted(f'{reused:,} reused', 'read')} {tinted(f'{len(pieces) - reused:,} computed', 'uncached')}"
    return key + monospace(
        tinted(_shorten(kept, 150), "read") + tinted(_shorten(computed, 150), "uncached")
    )


def receipt_picture(receipt: "Receipt", title: str = "", note: str = "") -> Picture:
    """The rendered prompt, block by block, with its markers."""
    usage, plan = receipt.usage, receipt.plan
    counts = [f"{getattr(usage, kind):,} {kind}" for kind in KINDS]
    if not title:
        title = receipt.model
        with suppress(UnknownModel):
            title += f": {dollars(receipt.cost)} for the input"
    edges = {"read": usage.read, "written": usage.read + usage.written, "uncached": usage.total}
    rows, start = [], 0
    for index, (block, end) in enumerate(zip(plan.blocks, plan.ends, strict=True)):
        text, size, shown = _shorten(_visible(block.text), 36), max(end.tokens - start, 1), 0
        content = ""
        for kind, edge in edges.items():  # an automatic cache can stop inside a block
            upto = min(max((edge - start) * len(text) // size, shown), len(text))
            content += tinted(text[shown:upto], kind) if upto > shown else ""
            shown = upto
        marker = f"<b>◀ marker {plan.markers[index]}</b>" if index in plan.markers else ""
        rows.append(_row(html.escape(block.role), content, f"{end.tokens - start:,}", marker))
        start = end.tokens
    if len(rows) > _BLOCKS_SHOWN:
        half = _BLOCKS_SHOWN // 2
        rows[half:-half] = [_row("", f"… {len(rows) - _BLOCKS_SHOWN} more blocks …", "", "")]
    rows.append(
        _row("", tinted("(where the answer starts)", "uncached"), f"{usage.total - start}", "")
    )
    key = " ".join(tinted(count, kind) for count, kind in zip(counts, KINDS, strict=True))
    body = f'{key}<div style="{MONO};margin-top:8px">{"".join(rows)}</div>{paragraph(note)}'
    return Picture(f"{title}\n{', '.join(counts)}\n{note}".strip(), card(title, body))


def _row(role: str, content: str, tokens: str, marker: str) -> str:
    return (
        '<div style="display:flex;gap:8px;margin-bottom:3px">'
        f'<div style="width:70px">{role}</div><div style="flex:1">{content}</div>'
        f'<div style="width:44px;text-align:right">{tokens}</div>'
        f'<div style="width:100px">{marker}</div></div>'
    )


def _visible(text: str) -> str:
    return printable(text.replace("\n", "↵"))


def _shorten(text: str, keep: int) -> str:
    return text if len(text) <= 2 * keep + 5 else f"{text[:keep]} […] {text[-keep:]}"
