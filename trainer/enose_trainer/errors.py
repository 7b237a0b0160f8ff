"""The one exception that users are meant to see."""


class EnoseError(ValueError):
    """Bad input or a refused request. The message names the cause and, where known, the fix."""
