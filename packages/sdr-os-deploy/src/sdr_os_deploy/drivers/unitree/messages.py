"""Unitree's messages: their types, their bytes and their checksum.

Cyclone's own codec builds an object for every motor, which takes longer than a policy does. A
`Packet` keeps a message as its bytes, and reaches one field of all the motors with one index.
"""

import zlib
from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os_deploy import dds

_GO_HEAD = "head: u8[2], level_flag frame_reserve: u8, sn version: u32[2], bandwidth: u16"
_IMU = "quaternion: f32[4], gyroscope accelerometer rpy: f32[3]"
STRUCTS = {
    "unitree_go": {
        "MotorCmd": "mode: u8, q dq tau kp kd: f32, reserve: u32[3]",
        "BmsCmd": "off: u8, reserve: u8[3]",
        "LowCmd": f"""{_GO_HEAD}, motor_cmd: MotorCmd[20], bms_cmd: BmsCmd,
            wireless_remote: u8[40], led: u8[12], fan: u8[2], gpio: u8, reserve crc: u32""",
        "IMUState": f"{_IMU}, temperature: u8",
        "MotorState": """mode: u8, q dq ddq tau_est q_raw dq_raw ddq_raw: f32, temperature: u8,
            lost: u32, reserve: u32[2]""",
        "BmsState": """version_high version_low status soc: u8, current: i32, cycle: u16,
            bq_ntc mcu_ntc: u8[2], cell_vol: u16[15]""",
        "LowState": f"""{_GO_HEAD}, imu_state: IMUState, motor_state: MotorState[20],
            bms_state: BmsState, foot_force foot_force_est: i16[4], tick: u32,
            wireless_remote: u8[40], bit_flag: u8, adc_reel: f32,
            temperature_ntc1 temperature_ntc2: u8, power_v power_a: f32, fan_frequency: u16[4],
            reserve crc: u32""",
    },
    "unitree_hg": {
        "MotorCmd": "mode: u8, q dq tau kp kd: f32, reserve: u32",
        "LowCmd": "mode_pr mode_machine: u8, motor_cmd: MotorCmd[35], reserve: u32[4], crc: u32",
        "IMUState": f"{_IMU}, temperature: i16",
        "MotorState": """mode: u8, q dq ddq tau_est: f32, temperature: i16[2], vol: f32,
            sensor: u32[2], motorstate: u32, reserve: u32[4]""",
        "LowState": """version: u32[2], mode_pr mode_machine: u8, tick: u32, imu_state: IMUState,
            motor_state: MotorState[35], wireless_remote: u8[40], reserve: u32[4], crc: u32""",
    },
    "unitree_api": {
        "RequestIdentity": "id api_id: i64",
        "RequestLease": "id: i64",
        "RequestPolicy": "priority: i32, noreply: bool",
        "RequestHeader": "identity: RequestIdentity, lease: RequestLease, policy: RequestPolicy",
        "Request": "header: RequestHeader, parameter: string, binary: bytes",
        "ResponseStatus": "code: i32",
        "ResponseHeader": "identity: RequestIdentity, status: ResponseStatus",
        "Response": "header: ResponseHeader, data: string, binary: bytes",
    },
}
NUMBERS = {"u8": "u1", "i16": "<i2", "u16": "<u2", "i32": "<i4", "u32": "<u4", "f32": "<f4"}
PLAIN_CDR = b"\x00\x01\x00\x00"
"""The header of the first version of CDR, little-endian."""
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def checksum(memory: NDArray[np.uint8]) -> int:
    """CRC-32/MPEG-2 of little-endian words, each from its top bit. zlib's is its mirror image."""
    mirrored = memory.view("<u4").byteswap().tobytes().translate(_BITS_REVERSED)
    return int(f"{zlib.crc32(mirrored) ^ 0xFFFFFFFF:032b}"[::-1], 2)


class Layout:
    """Where each number of a struct lies, on the wire and in the robot's memory.

    CDR aligns each number alone, and C each struct too. The checksum is over the latter.
    """

    def __init__(self, family: str, name: str) -> None:
        self._structs, self._end = STRUCTS[family], 0
        self._offsets: dict[str, list[int]] = defaultdict(list)
        self._types: dict[str, np.dtype[Any]] = {}
        self._sources: list[int] = []
        self._place(name, "")
        self.size = self._end + -self._end % 4
        self.fields = {
            path: (kind, np.array(self._offsets[path]) // kind.itemsize)
            for path, kind in self._types.items()
        }
        """By a path such as `motor_cmd.q`: its type, and its indices among numbers of that type."""
        self.memory = np.array(self._sources)
        """For each byte of the C struct, its place on the wire; or `size`, for padding."""
        self.memory[self.memory < 0] = self.size

    def _alignment(self, kind: str) -> int:
        if kind in NUMBERS:
            return np.dtype(NUMBERS[kind]).itemsize
        return max(self._alignment(member) for _, member, _ in dds.fields(self._structs[kind]))

    def _place(self, kind: str, path: str) -> None:
        alignment = self._alignment(kind)
        self._sources += [-1] * (-len(self._sources) % alignment)
        if kind in NUMBERS:
            start = self._end + -self._end % alignment
            self._end, self._types[path] = start + alignment, np.dtype(NUMBERS[kind])
            self._offsets[path].append(start)
            self._sources += range(start, self._end)
            return
        for name, member, length in dds.fields(self._structs[kind]):
            for _ in range(length or 1):
                self._place(member, f"{path}.{name}".lstrip("."))
        self._sources += [-1] * (-len(self._sources) % alignment)


class Packet:
    layout: Layout
    plain: Any
    """The same type with Cyclone's own codec."""

    def __init__(self) -> None:
        # One more word, of zeros, stands for the padding in memory.
        self._bytes = np.zeros(self.layout.size + 4, np.uint8)

    def __getitem__(self, path: str) -> NDArray[Any]:
        kind, indices = self.layout.fields[path]
        return np.asarray(self._bytes.view(kind)[indices])

    def put(self, path: str, values: ArrayLike, rows: Any = slice(None)) -> None:
        kind, indices = self.layout.fields[path]
        self._bytes.view(kind)[indices[rows]] = values

    def seal(self) -> None:
        self.put("crc", checksum(self._bytes[self.layout.memory[:-4]]))

    def serialize(self, **_: Any) -> bytes:
        return PLAIN_CDR + self._bytes[:-4].tobytes()

    @classmethod
    def deserialize(cls, data: bytes) -> "Packet":
        if data[:2] != PLAIN_CDR[:2]:
            little = dds.LITTLE_ENDIAN
            data = cls.plain.deserialize(data).serialize(endianness=little, use_version_2=False)
        packet = cls()
        packet._bytes[:-4] = np.frombuffer(data, np.uint8, cls.layout.size, len(PLAIN_CDR))
        return packet


@cache
def plain_types(family: str) -> dict[str, Any]:
    return dds.declare(family, STRUCTS[family])


@cache
def packet_type(family: str, name: str) -> type[Packet]:
    """To DDS it is the plain type, whose description it carries."""
    plain = plain_types(family)[name]
    members = {"plain": plain, "layout": Layout(family, name), "__idl__": plain.__idl__}
    return type(name, (Packet,), {**members, "deserialize_key": plain.deserialize_key})
