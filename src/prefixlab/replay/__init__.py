"""Replay traffic under other lifetimes, pings and capacities."""

from prefixlab.replay.entry import replay_traffic

__all__ = ["replay_traffic"]
