"""Errors that a user can put right. Each message is one line: the cause, then the fix."""


class UserError(ValueError):
    """A wrong setting, input or environment, as opposed to a bug."""


class SnapshotError(UserError):
    """A stored model that cannot be opened."""
