"""Carries out `fetch` steps: for one origin, with one caller's credential."""

from .fetcher import Client, Fetcher, Route
from .supply import Auth

__all__ = ["Auth", "Client", "Fetcher", "Route"]
