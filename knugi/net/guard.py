"""Which addresses Knugi may connect to, so that no URL or redirect can reach into the network it runs in."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# Listed here because `is_global` differs between Python releases and passes multicast, among others.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        [
            "0.0.0.0/8",  # this host
            "10.0.0.0/8",
            "100.64.0.0/10",  # carrier-grade NAT
            "127.0.0.0/8",
            "168.63.129.16/32",  # Azure's platform services, from inside a virtual machine
            "169.254.0.0/16",  # link-local, with most clouds' metadata services
            "172.16.0.0/12",
            "192.0.0.0/24",  # protocol assignments
            "192.0.2.0/24",  # documentation
            "192.88.99.0/24",  # 6to4 relays
            "192.168.0.0/16",
            "198.18.0.0/15",  # benchmarking
            "198.51.100.0/24",  # documentation
            "203.0.113.0/24",  # documentation
            "224.0.0.0/3",  # multicast, reserved and broadcast
            "2001::/23",  # protocol assignments, with Teredo tunnels
            "2001:db8::/32",  # documentation
            "2002::/16",  # 6to4 tunnels
            "3fff::/20",  # documentation
        ],
    )
)
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")


def is_allowed(address: Address, allow_networks: Sequence[Network] = ()) -> bool:
    """Whether the address is public or on the allow-list. An IPv6 spelling of an IPv4 address counts as the latter."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped is not None or address in _NAT64):
        address = IPv4Address(address.packed[-4:])
    if any(address in network for network in allow_networks):
        return True
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return not any(address in network for network in _NOT_PUBLIC)
