"""Commands for the course's maintainers. Run them from the root of a checkout."""
