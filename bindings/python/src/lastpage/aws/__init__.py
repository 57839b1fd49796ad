"""Amazon Web Services. It needs the `aws` extra."""

from ._paginators import source
from ._sigv4 import SigV4

__all__ = ["SigV4", "source"]
