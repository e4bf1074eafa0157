"""A loopback stand-in for every outside service. Everything that it builds is simulated."""

from loopback.server import Mock

__all__ = ["Mock"]
