"""Errors whose message is written for the person at the keyboard."""


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the cause and the fix."""


class UnknownModel(InputError):
    """There are no cache rules, or no prices, for this model."""


class Rejected(InputError):
    """The provider would refuse this request with status 400."""


class NotFound(InputError):
    """The provider would answer 404."""


class SetupError(RuntimeError):
    """The machine lacks something: a package, the model, the network or disk space."""
