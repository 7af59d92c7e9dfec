"""Look up a model in the offline data of the genai-prices package, and remember the answer.

Importing that package doubles the time and memory of a small job, so each model's prices are
saved in the cache folder until the package changes.
"""

import os
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from prefixlab.cache import base_name
from prefixlab.errors import UnknownModel
from prefixlab.tokens.files import cache_home

Rates = dict[str, dict[int, float]]  # for each kind of token, its price above each prompt size
History = dict[date, Rates]  # by the day they begin

_FIELDS = {
    "input": "input_mtok",
    "read": "cache_read_mtok",
    "write": "cache_write_mtok",
    "1h": "cache_write_1h_mtok",
    "output": "output_mtok",
}
_MODELS_SAVED = 256
_LONGEST_NAME = 200


class _Saved(msgspec.Struct):
    stamp: str  # of the package's data file, and of this one
    version: str
    models: dict[str, History] = {}


def listed_rates(model: str, provider: str | None, on: date) -> Rates:
    saved, key = _saved(), f"{provider} {model} {base_name(model)}"
    history = saved.models.get(key)
    if history is None:
        history = _history(model, provider)
        if len(saved.models) < _MODELS_SAVED and len(key) < _LONGEST_NAME and key.isprintable():
            saved.models[key] = history
            _save(saved)
    if not history:
        raise UnknownModel(f"No prices are known for the model {model[:100]!r}.")
    return history[max(start for start in history if start <= on)]


def list_version() -> str:
    return _saved().version


def _file() -> Path:
    return cache_home() / "prices.json"


@cache
def _saved() -> _Saved:
    package = find_spec("genai_prices")
    assert package and package.origin
    sources = (Path(package.origin).with_name("data.py").stat(), Path(__file__).stat())
    stamp = str([(source.st_size, source.st_mtime_ns) for source in sources])
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        saved = msgspec.json.decode(_file().read_bytes(), type=_Saved)
        if saved.stamp == stamp:
            return saved
    import genai_prices

    return _Saved(stamp, genai_prices.__version__)


def _save(saved: _Saved) -> None:
    with suppress(OSError):  # the folder may be read-only, as on a workshop server
        _file().parent.mkdir(parents=True, exist_ok=True)
        draft = _file().with_suffix(f".{os.getpid()}")
        draft.write_bytes(msgspec.json.encode(saved))
        draft.replace(_file())


def _history(model: str, provider: str | None) -> History:
    from genai_prices.data import providers
    from genai_prices.data_snapshot import DataSnapshot

    # The bundled data, even where the user's program has switched on the package's updates.
    snapshot = DataSnapshot(providers, from_auto_update=False)
    for name in (model.rpartition("/")[2], base_name(model)):
        reference = f"global.anthropic.{name}" if provider == "aws" and "." not in name else name
        with suppress(LookupError):
            _, found = snapshot.find_provider_model(reference, None, provider, None)
            changes = found.prices if isinstance(found.prices, list) else []
            days = {date.min, *(getattr(c.constraint, "start_date", date.min) for c in changes)}
            history = {
                day: _rates(found.get_prices(datetime.combine(day, time(), UTC))) for day in days
            }
            if all("input" in rates for rates in history.values()):
                return history
    return {}


def _rates(prices: Any) -> Rates:
    return {
        kind: {0: float(getattr(price, "base", price))}
        | {tier.start: float(tier.price) for tier in getattr(price, "tiers", ())}
        for kind, name in _FIELDS.items()
        if (price := getattr(prices, name)) is not None
    }
