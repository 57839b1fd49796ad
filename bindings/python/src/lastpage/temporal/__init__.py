"""Spreads a walk over Temporal workers. It needs the `temporal` extra."""

from ._client import Job, start
from ._worker import worker

__all__ = ["Job", "start", "worker"]
