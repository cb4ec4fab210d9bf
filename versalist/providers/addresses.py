"""Guards against server-side request forgery: model endpoints must be public, unless the operator allows them."""

import contextlib
import socket
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from versalist.providers.directory import OWN_HOSTS

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Python releases call part of this block global.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")
_REMEDY = "A site admin must register this endpoint, or the operator must add it to VERSALIST_ALLOWED_ENDPOINTS."


class AddressRefused(Exception):
    pass


def resolve(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if carried := address.ipv4_mapped or address.sixtofour:
        return is_public(carried)
    return address.is_global and address in _GLOBAL_UNICAST


@dataclass(frozen=True, slots=True)
class Route:
    """What to connect to, in order, and the proxy to go through, if any."""

    addresses: list[str]
    proxy: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class AddressPolicy:
    allow_any: bool = False
    # Host names, `host:port` pairs, addresses and networks that the operator allows.
    allowed: tuple[str, ...] = ()
    # The operator's proxy, for public addresses.
    proxy: str = field(default="", repr=False)

    def route(self, host: str, port: int) -> Route:
        """A proxy looks a name up for itself. So it is given the checked addresses, unless no user chose the name."""
        if not self.proxy:
            return Route(self.addresses_to_dial(host, port))
        is_trusted = self._allows_name(host, port) or (host.lower() in OWN_HOSTS and port == 443)
        try:
            addresses = self.addresses_to_dial(host, port)
        except OSError:
            if is_trusted:
                return Route([host], self.proxy)
            raise AddressRefused(
                f"{host} could not be looked up, so its address cannot be checked. {_REMEDY}"
            ) from None
        if not all(is_public(ip_address(address)) for address in addresses):
            return Route(addresses)
        return Route([host] if is_trusted else addresses, self.proxy)

    def addresses_to_dial(self, host: str, port: int) -> list[str]:
        """Callers must connect to the returned addresses: a second DNS look-up could give unchecked ones."""
        addresses = resolve(host, port)
        if self._allows_name(host, port):
            return addresses
        if all(self._allows(ip_address(address)) for address in addresses):
            return addresses
        raise AddressRefused(f"{host} is not a public address. {_REMEDY}")

    def _allows_name(self, host: str, port: int) -> bool:
        return self.allow_any or not {host.lower(), f"{host.lower()}:{port}"}.isdisjoint(self.allowed)

    def _allows(self, address: IPv4Address | IPv6Address) -> bool:
        for entry in self.allowed:
            with contextlib.suppress(ValueError):
                if address in ip_network(entry, strict=False):
                    return True
        return is_public(address)
