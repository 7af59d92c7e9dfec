"""The exercises' checks. Each says what is wrong in the learner's own terms."""

from prefixlab.exercises.checking import check, verdict

__all__ = ["check", "verdict"]
