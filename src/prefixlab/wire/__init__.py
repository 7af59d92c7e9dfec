"""Each provider's JSON, read into one neutral prompt and one neutral usage."""

from prefixlab.wire.request import api_at, parse_request
from prefixlab.wire.usage import parse_usage, response_usage

__all__ = ["api_at", "parse_request", "parse_usage", "response_usage"]
