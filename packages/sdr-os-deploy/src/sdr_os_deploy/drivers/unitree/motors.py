"""The motors of the Go2 and the G1 in the protocol's order, from the figures that Unitree gives."""

from sdr_os_deploy.driver import Motor

LEFT = "swing it towards the robot's left"
BACK = "swing it backwards"
TURN = "turn it to the left, as seen from above"
STRAIGHT = (0.0, "straight, as when the robot stands upright")


def _go2_leg(leg: str) -> list[Motor]:
    thigh = (-1.5708, 3.4907) if leg.startswith("F") else (-0.5236, 4.5379)
    rows = [
        (
            "hip",
            (-1.0472, 1.0472),
            23.7,
            30.1,
            (0.0, "so that the leg leans to neither side"),
            LEFT,
        ),
        ("thigh", thigh, 23.7, 30.1, (1.5708, "pointing backwards, in line with the body"), BACK),
        ("calf", (-2.7227, -0.83776), 45.43, 20.07, (-2.7227, "fully folded"), "open the knee"),
    ]
    return [
        Motor(f"{leg}_{name}_joint", limits, effort, speed, 60.0, 4.0, None, landmark, positive)
        for name, limits, effort, speed, landmark, positive in rows
    ]


# Name, the left side's limits, effort, speed, kp, kd, and the positive direction.
_G1_LEG = [
    ("hip_pitch", (-2.5307, 2.8798), 88, 32, 100, 3, BACK),
    ("hip_roll", (-0.5236, 2.9671), 139, 20, 100, 3, LEFT),
    ("hip_yaw", (-2.7576, 2.7576), 88, 32, 100, 3, TURN),
    ("knee", (-0.087267, 2.8798), 139, 20, 150, 4, "bend the knee"),
    ("ankle_pitch", (-0.87267, 0.5236), 50, 37, 40, 2, "point the toes down"),
    ("ankle_roll", (-0.2618, 0.2618), 50, 37, 40, 2, "raise the foot's left edge"),
]
_G1_WAIST = [
    ("yaw", (-2.618, 2.618), 88, 32, 300, 5, "turn the chest to the left"),
    ("roll", (-0.52, 0.52), 50, 37, 300, 5, "lean the chest to the right"),
    ("pitch", (-0.52, 0.52), 50, 37, 300, 5, "lean the chest forwards"),
]
_G1_ARM = [
    ("shoulder_pitch", (-3.0892, 2.6704), 25, 37, 80, 2, BACK),
    ("shoulder_roll", (-1.5882, 2.2515), 25, 37, 80, 2, LEFT),
    ("shoulder_yaw", (-2.618, 2.618), 25, 37, 50, 2, TURN),
    ("elbow", (-1.0472, 2.0944), 25, 37, 50, 2, "straighten the arm"),
    ("wrist_roll", (-1.97222, 1.97222), 25, 37, 20, 1, "turn it clockwise, as seen from the elbow"),
    ("wrist_pitch", (-1.61443, 1.61443), 5, 22, 20, 1, "point the hand down"),
    ("wrist_yaw", (-1.61443, 1.61443), 5, 22, 20, 1, "point the hand to the left"),
]
_G1_PARTS = [
    *(("left", _G1_LEG), ("right", _G1_LEG), ("waist", _G1_WAIST)),
    *(("left", _G1_ARM), ("right", _G1_ARM)),
]


def _g1() -> list[Motor]:
    motors = []
    for part, rows in _G1_PARTS:
        for name, (low, high), effort, speed, kp, kd, positive in rows:
            limits = (-high, -low) if part == "right" and name.endswith("roll") else (low, high)
            arm = (0.0, "with the upper arm hanging, and the forearm and hand pointing forwards")
            landmark = arm if rows is _G1_ARM else STRAIGHT
            joint = f"{part}_{name}_joint"
            motors.append(Motor(joint, limits, effort, speed, kp, kd, 0.0, landmark, positive))
    return motors


GO2 = tuple(motor for leg in ("FR", "FL", "RR", "RL") for motor in _go2_leg(leg))
G1 = tuple(_g1())
G1_LACKS = {
    **dict.fromkeys((1, 4), (13, 14, 20, 21, 27, 28)),
    **dict.fromkeys((3, 6), (13, 14)),
}
"""By `mode_machine`, the motors that a variant does not have."""
