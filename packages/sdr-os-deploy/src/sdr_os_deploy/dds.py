"""DDS that stays on one network interface."""

import logging
import os
import socket
import stat
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from sdr_os_deploy.errors import RefusedError, needing

with needing("sdr-os-deploy[dds]", "DDS"):
    from cyclonedds import idl
    from cyclonedds.core import DDSException, Policy, Qos
    from cyclonedds.domain import Domain, DomainParticipant
    from cyclonedds.idl import types
    from cyclonedds.internal import InvalidSample
    from cyclonedds.pub import DataWriter
    from cyclonedds.sub import DataReader
    from cyclonedds.topic import Topic

logger = logging.getLogger(__name__)

LOOPBACKS = ("lo", "lo0")
LITTLE_ENDIAN = idl.Endianness.Little
SETTINGS = """<CycloneDDS><Domain Id="any">
<General>
  <Interfaces><NetworkInterface name={interface}/></Interfaces>
  <MulticastTimeToLive>1</MulticastTimeToLive>
</General>
<Discovery>{discovery}</Discovery>
</Domain></CycloneDDS>"""
# On loopback, Cyclone 0.10 looks for its peers by unicast, and later versions by multicast.
ON_LOOPBACK = '<ParticipantIndex>auto</ParticipantIndex><Peers><Peer Address="127.0.0.1"/></Peers>'
PRIMITIVES = {
    # Cyclone 11 announces `uint8` in a way that crashes a 0.10 peer, which Unitree's robots are.
    "u8": types.byte,
    "i16": types.int16,
    "u16": types.uint16,
    "i32": types.int32,
    "u32": types.uint32,
    "i64": types.int64,
    "f32": types.float32,
    "f64": types.float64,
    "bool": bool,
    "string": str,
    "bytes": types.sequence[types.byte],
}


def fields(declaration: str) -> list[tuple[str, str, int | None]]:
    """The name, type and length of each field in "a b: u8, c: f32[3]"."""
    found = []
    for group in declaration.split(","):
        names, kind = group.split(":")
        kind, _, length = kind.strip(" \n]").partition("[")
        found += [(name, kind, int(length) if length else None) for name in names.split()]
    return found


def declare(package: str, structs: dict[str, str], **known: Any) -> dict[str, Any]:
    """Message types under the names that ROS 2 gives them. Each may use those before it."""
    made = {**PRIMITIVES, **known}
    for name, declaration in structs.items():
        members = {
            field: made[kind] if length is None else types.array[made[kind], length]
            for field, kind, length in fields(declaration)
        }
        made[name] = idl.make_idl_struct(name, f"{package}::msg::dds_::{name}_", members)
    return {name: made[name] for name in structs}


class Link:
    """A participant in one domain. Settings in `CYCLONEDDS_URI` do not apply to it."""

    def __init__(self, interface: str, domain: int) -> None:
        self.domain, self._joined = domain, _join(interface, domain)
        self.participant = DomainParticipant(domain)

    def reader(self, topic: str, kind: Any, depth: int = 1) -> Any:
        """It hears reliable and best-effort writers, but none of this participant's own."""
        policies = Policy.Reliability.BestEffort, Policy.IgnoreLocal.Participant
        qos = Qos(*policies, Policy.History.KeepLast(depth))
        return DataReader(self.participant, Topic(self.participant, topic, kind), qos)

    def writer(self, topic: str, kind: Any) -> Any:
        """Reliable, as the maker's are. It keeps only its last message, and so never waits."""
        return DataWriter(self.participant, Topic(self.participant, topic, kind))


def take(reader: Any, most: int = 4) -> list[Any]:
    """The messages that have come, without the notice that a writer has left."""
    return [each for each in reader.take(most) if not isinstance(each, InvalidSample)]


@cache
def _join(interface: str, domain: int) -> Any:
    """A process can set a domain up only once, and the robot and ROS 2 may share one."""
    names = [name for _, name in socket.if_nameindex()]
    if interface not in names:
        cause = f"this computer has no network interface '{interface}'."
        raise RefusedError(cause, f"Choose from: {', '.join(names)}.")
    discovery = ON_LOOPBACK if interface in LOOPBACKS else ""
    before = _sockets()
    try:
        joined = Domain(
            domain, SETTINGS.format(interface=quoteattr(interface), discovery=discovery)
        )
    except DDSException:
        cause = f"DDS cannot use the interface '{interface}'."
        raise RefusedError(cause, "Check that it is up, and has an IPv4 address.") from None
    _confine(_sockets() - before, interface)
    return joined


def _sockets() -> set[tuple[int, int]]:
    """The descriptor and inode of each that this process has open."""
    found = set()
    for entry in list(Path("/dev/fd").iterdir()):
        with suppress(OSError):  # the listing's own descriptor has closed again
            if stat.S_ISSOCK((about := os.fstat(int(entry.name))).st_mode):
                found.add((int(entry.name), about.st_ino))
    return found


def _confine(sockets: set[tuple[int, int]], interface: str) -> None:
    """Cyclone listens on every address whichever interface it is given. No setting stops that."""
    if sys.platform != "linux":
        logger.warning("only on Linux can DDS be kept from listening on other interfaces.")
        return
    for descriptor, _ in sockets:
        with socket.socket(fileno=os.dup(descriptor)) as each:
            if (each.family, each.type) != (socket.AF_INET, socket.SOCK_DGRAM):
                continue
            try:
                each.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
            except PermissionError:
                raise RefusedError(
                    f"this user may not keep DDS to the interface '{interface}'.",
                    "Linux before 5.7 needs CAP_NET_RAW for that. Run it as root.",
                ) from None
