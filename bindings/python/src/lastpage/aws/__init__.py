"""Amazon Web Services. It needs the `aws` extra."""

from ._sigv4 import SigV4

__all__ = ["SigV4"]
