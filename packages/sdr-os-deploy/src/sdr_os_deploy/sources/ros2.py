"""ROS 2's `/cmd_vel`, as `Twist` or `TwistStamped`, and `/e_stop`, without ROS."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sdr_os_deploy import dds
from sdr_os_deploy.driver import MotorCommand, Reading
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.runtime import Runtime

NAME, TOPIC, STOP_TOPIC = "ROS 2", "rt/cmd_vel", "rt/e_stop"
TYPES = dds.declare("builtin_interfaces", {"Time": "sec: i32, nanosec: u32"})
TYPES |= dds.declare(
    "std_msgs", {"Header": "stamp: Time, frame_id: string", "Bool": "data: bool"}, **TYPES
)
TYPES |= dds.declare(
    "geometry_msgs",
    {
        "Vector3": "x y z: f64",
        "Twist": "linear angular: Vector3",
        "TwistStamped": "header: Header, twist: Twist",
    },
    **TYPES,
)


@contextmanager
def ros2(runtime: Runtime, interface: str) -> Iterator[None]:
    domain = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not domain.isdecimal() or int(domain) > 232:
        raise RefusedError(f"ROS_DOMAIN_ID is '{domain}'.", "Set it to a number from 0 to 232.")
    link = dds.Link(interface, int(domain))
    readers = [link.reader(TOPIC, TYPES[name]) for name in ("Twist", "TwistStamped")]
    stops = link.reader(STOP_TOPIC, TYPES["Bool"], depth=16)

    def observe(_: Reading | None, __: MotorCommand | None) -> None:
        if any(message.data for message in dds.take(stops, 16)):
            runtime.stop("topic /e_stop")
        for message in (each for reader in readers for each in dds.take(reader)):
            twist = getattr(message, "twist", message)
            runtime.drive(NAME, {"command": (twist.linear.x, twist.linear.y, twist.angular.z)})

    runtime.observers.append(observe)
    yield
