"""The errors that every layer raises for input that it cannot use."""


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message says why, and what to do."""


class NoPairs(InputError):
    """A file or folder has no translation between the languages that it is read for."""
