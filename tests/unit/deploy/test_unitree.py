"""Unitree's messages against figures from the maker's own code. No socket is opened."""

import struct

import numpy as np
import pytest

pytest.importorskip("cyclonedds", reason="the extra deploy is not installed")

from sdr_os_deploy.drivers.unitree import motors, parse_remote
from sdr_os_deploy.drivers.unitree.messages import packet_type, plain_types

HEADERS = {
    "unitree_go": {"head": (0xFE, 0xEF), "level_flag": 0xFF},
    "unitree_hg": {"mode_machine": 5},
}
HASHES = {
    ("unitree_go", "LowCmd"): "52cc8eb0d427d692aa2b20a90540",
    ("unitree_go", "LowState"): "08f239c471d3a27e67e7c7723184",
    ("unitree_hg", "LowCmd"): "42b0283aa7e1bb592ec898a0dbed",
    ("unitree_hg", "LowState"): "2be9706c9587e8d8afd8bfc6de7b",
}


@pytest.mark.parametrize(
    ("family", "count", "zero", "filled"),
    [("unitree_go", 12, 0x4B5A4880, 0x8F81EB27), ("unitree_hg", 29, 0xFE172F9F, 0x3310A82D)],
)
def test_the_checksum_vectors(family, count, zero, filled):
    message = packet_type(family, "LowCmd")()
    message.seal()
    assert message["crc"] == zero
    for name, value in HEADERS[family].items():
        message.put(name, value)
    for name, value in {"mode": 1, "q": np.arange(count) / 8, "kp": 25, "kd": 0.5}.items():
        message.put(f"motor_cmd.{name}", value, slice(count))
    message.seal()
    plain = plain_types(family)["LowCmd"].deserialize(message.serialize())
    assert (plain.crc, plain.motor_cmd[count - 1].q) == (filled, (count - 1) / 8)


@pytest.mark.parametrize(("family", "name"), HASHES)
def test_the_type_hashes(family, name):
    identifier = packet_type(family, name).__idl__.get_type_id()
    assert identifier.equivalence_hash.hex() == HASHES[family, name]


@pytest.mark.parametrize("family", HEADERS)
def test_a_state_is_read_in_either_byte_order(family):
    from cyclonedds.idl import Endianness

    kind = packet_type(family, "LowState")
    state = kind.plain.deserialize(kind().serialize())
    state.tick, state.motor_state[11].dq, state.imu_state.gyroscope = 77, -2.5, [1, 2, 3]
    for order in (Endianness.Little, Endianness.Big):
        read = kind.deserialize(state.serialize(endianness=order))
        assert (read["tick"], read["motor_state.dq"][11]) == (77, -2.5)
        assert read["imu_state.gyroscope"].tolist() == [1, 2, 3]


def test_the_remote():
    remote = parse_remote(struct.pack("<2xH3f4xf16x", 1 << 5 | 1 << 9, 0.25, 0.5, 0.125, 1.0))
    assert (remote.buttons, remote.sticks) == ({"L2", "B"}, (1.0, -0.25, -0.5))


def test_the_motors_order():
    assert [motor.name[:2] for motor in motors.GO2[::3]] == ["FR", "FL", "RR", "RL"]
    names = {index: motor.name.removesuffix("_joint") for index, motor in enumerate(motors.G1)}
    wanted = {3: "left_knee", 6: "right_hip_pitch", 12: "waist_yaw", 28: "right_wrist_yaw"}
    assert (len(names), {index: names[index] for index in wanted}) == (29, wanted)
