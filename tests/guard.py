"""Keeps tests on loopback: looking up any other host fails before a packet is sent."""

import ipaddress
import socket

_lookup = socket.getaddrinfo


class LeftLoopback(BaseException):
    pass


def guarded_lookup(host, *rest, **options):
    if host != "localhost" and not (host[0].isdigit() and ipaddress.ip_address(host).is_loopback):
        raise LeftLoopback(host)
    return _lookup(host, *rest, **options)
