"""Get the course onto a learner's machine, and open it."""
