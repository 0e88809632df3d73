"""What a system under test may import. It needs only the standard library."""

__all__ = ["TransientError"]


class TransientError(Exception):
    """A fault that may pass, such as a rate limit. Only `retryable=True` has the call tried again."""

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
