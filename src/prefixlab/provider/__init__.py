"""A provider that runs in this process: wire -> cache -> model."""

from prefixlab.provider.local import LocalProvider
from prefixlab.provider.receipt import Receipt

__all__ = ["LocalProvider", "Receipt"]
