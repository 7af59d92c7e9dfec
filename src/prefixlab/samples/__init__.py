"""The course's running example: the support assistant of a made-up bicycle shop."""

from prefixlab.samples.shop import CATALOGUE, HANDBOOK, QUESTIONS, SECTIONS, TOOLS

__all__ = ["CATALOGUE", "HANDBOOK", "QUESTIONS", "SECTIONS", "TOOLS"]
