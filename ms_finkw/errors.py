"""The one exception that is the user's to fix."""


class InputError(ValueError):
    """A file, flag or model that cannot be used. The message names it and the cause."""
