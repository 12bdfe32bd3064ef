"""A driver for a home-built quadruped, whose microcontroller is on a USB serial port.

Every 5 ms the board sends one line of numbers: 12 positions, 12 speeds, the quaternion and the
gyro. It takes lines of 12 targets, 12 kp and 12 kd, and damps by itself if they stop coming.
"""

import os
import tty
from contextlib import suppress

import numpy as np

from sdr_os_deploy.driver import Driver, Motor, Reading

PORT = os.environ.get("PUP_PORT", "/dev/ttyACM0")
LIMITS = {"roll": (-0.8, 0.8), "hip": (-1.2, 2.8), "knee": (-2.7, -0.5)}


class Pup(Driver):
    port, received = None, b""
    motors = tuple(
        Motor(f"{leg}_{joint}", limits, effort_limit=6.0, velocity_limit=25.0, kp=15.0, kd=0.2)
        for leg in ("front_left", "front_right", "hind_left", "hind_right")
        for joint, limits in LIMITS.items()
    )

    def connect(self):
        self.port = os.open(PORT, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        tty.setraw(self.port)

    def read(self):
        with suppress(BlockingIOError):
            while data := os.read(self.port, 4096):
                self.received += data
        *lines, self.received = self.received.split(b"\n")
        if not lines or len(lines[-1].split()) != 31:
            return None
        return Reading(*np.split(np.array(lines[-1].split(), float), [12, 24, 28]))

    def write(self, command):
        numbers = np.concatenate([command.targets, command.kp, command.kd])
        os.write(self.port, " ".join(f"{number:.4f}" for number in numbers).encode() + b"\n")

    def close(self):
        if self.port is not None:
            os.close(self.port)
