"""Read and record logs of LLM calls."""

from prefixlab.logs.calls import Call, Log, Source, read_log
from prefixlab.logs.recorder import record

__all__ = ["Call", "Log", "Source", "read_log", "record"]
