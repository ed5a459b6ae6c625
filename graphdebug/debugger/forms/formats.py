"""The string formats that pydantic puts in a JSON Schema, each with a name and a valid example."""

from typing import NamedTuple


class Format(NamedTuple):
    noun: str
    example: str
    """Also explore's placeholder, so it must not name a real host or mailbox."""


FORMATS = {
    "date": Format("a date", "2000-01-01"),
    "date-time": Format("a date and time", "2000-01-01T00:00:00Z"),
    "time": Format("a time", "00:00:00"),
    "duration": Format("a duration", "P1D"),
    "zoneinfo": Format("a time zone", "Europe/Paris"),
    "email": Format("an email address", "placeholder@example.com"),
    "name-email": Format("an email address", "Placeholder <placeholder@example.com>"),
    "uri": Format("a URL", "https://placeholder.invalid/"),
    "multi-host-uri": Format("a database URL", "postgresql://placeholder.invalid/db"),
    "uuid": Format("a UUID", "00000000-0000-4000-8000-000000000000"),
    **{
        f"uuid{n}": Format(f"a version {n} UUID", f"00000000-0000-{n}000-8000-000000000000")
        for n in (1, 3, 4, 5, 6, 7, 8)
    },
    "ipv4": Format("an IPv4 address", "192.0.2.1"),
    "ipv6": Format("an IPv6 address", "2001:db8::1"),
    "ipvanyaddress": Format("an IP address", "192.0.2.1"),
    "ipv4interface": Format("an IPv4 interface", "192.0.2.1/24"),
    "ipv6interface": Format("an IPv6 interface", "2001:db8::1/64"),
    "ipvanyinterface": Format("an IP interface", "192.0.2.1/24"),
    "ipv4network": Format("an IPv4 network", "192.0.2.0/24"),
    "ipv6network": Format("an IPv6 network", "2001:db8::/64"),
    "ipvanynetwork": Format("an IP network", "192.0.2.0/24"),
    "regex": Format("a regular expression", "place.*"),
    "fraction": Format("a fraction", "1/2"),
    "base64": Format("Base64 text", "cGxhY2Vob2xkZXI="),
    "base64url": Format("URL-safe Base64 text", "cGxhY2Vob2xkZXI="),
}
