"""Guards against server-side request forgery: model endpoints must be public, unless the operator allows them."""

import contextlib
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Python releases call part of this block global.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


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
class AddressPolicy:
    allow_any: bool = False
    # Host names, `host:port` pairs, addresses and networks that the operator allows.
    allowed: tuple[str, ...] = ()

    def addresses_to_dial(self, host: str, port: int) -> list[str]:
        """Callers must connect to the returned addresses: a second DNS look-up could give unchecked ones."""
        addresses = resolve(host, port)
        if self.allow_any or {host.lower(), f"{host.lower()}:{port}"} & set(self.allowed):
            return addresses
        if all(self._allows(ip_address(address)) for address in addresses):
            return addresses
        raise AddressRefused(
            f"{host} is not a public address. A site admin must register this endpoint, "
            "or the operator must add it to VERSALIST_ALLOWED_ENDPOINTS."
        )

    def _allows(self, address: IPv4Address | IPv6Address) -> bool:
        for entry in self.allowed:
            with contextlib.suppress(ValueError):
                if address in ip_network(entry, strict=False):
                    return True
        return is_public(address)
