"""Labs about time and memory. They compute from formulas, and do not run the model."""

import math
from collections.abc import Mapping

import numpy as np

from prefixlab.views.charts import bars
from prefixlab.views.lab import Lab, choice, slider
from prefixlab.views.picture import Picture
from prefixlab.views.style import SERIES, axis, figure

# Layers, KV heads and head size, from the sources that lesson 02 links to.
SHAPES = {
    "Llama 3.1 70B": (80, 8, 128),
    "Llama 3.1 8B": (32, 8, 128),
    "Llama 2 7B": (32, 32, 128),
    "SmolLM2 135M": (30, 3, 64),
}
_BYTES = {"16-bit": 2, "32-bit": 4, "8-bit": 1}


def latency_lab(prefill_s: Mapping[int, float], step_s: Mapping[int, float]) -> Lab:
    """A request's timeline, interpolated from timings by prompt length."""

    def view(prompt: int, answer: int) -> Picture:
        waits = [
            float(np.interp(n, list(prefill_s), list(prefill_s.values()))) for n in (prompt, 0)
        ]
        decode = (answer - 1) * float(np.interp(prompt, list(step_s), list(step_s.values())))
        saved = (waits[0] - waits[1]) / (waits[0] + decode)
        title = f"Going by your timings, a hit would save ~{saved:.0%} of this request"
        traces = [
            {
                "type": "bar",
                "orientation": "h",
                "name": name,
                "y": ["miss", "hit"],
                "x": seconds,
                "marker": marker,
            }
            for name, seconds, marker in (
                ("prefill", waits, {"color": SERIES[1]}),
                ("decode", [decode, decode], {"color": SERIES[0], "pattern": {"shape": "|"}}),
            )
        ]
        y = axis(autorange="reversed", ticksuffix=" ")
        return Picture(
            title, figure=figure(title, traces, axis("seconds"), y, 240, barmode="stack")
        )

    prompt = slider("Prompt tokens", max(prefill_s), min(prefill_s), max(prefill_s), 16)
    return Lab(view, {"prompt": prompt, "answer": slider("Answer tokens", 20, 1, 500)})


def memory_picture(model: str, tokens: int, precision: str) -> Picture:
    sizes = {
        name: 2 * math.prod(shape) * _BYTES[precision] * tokens / 1e9
        for name, shape in SHAPES.items()
    }
    title = f"{tokens:,} tokens on {model} need {sizes[model]:,.2f} GB of KV at {precision}"
    named = {f"{name}, {SHAPES[name][1]} KV heads": size for name, size in sizes.items()}
    return bars(title, named, "GB", "{:,.2f} GB")


def memory_lab() -> Lab:
    controls = {
        "model": choice("Model", list(SHAPES)),
        "precision": choice("Precision", list(_BYTES)),
        "tokens": slider("Context tokens", 32_000, 1000, 200_000, 1000),
    }
    return Lab(memory_picture, controls)
