"""The error that a user can act on."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names it and gives the remedy."""
