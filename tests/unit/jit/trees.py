"""Seeded random robots: any tree of hinges and slides, with any shapes."""

import mujoco
import numpy as np

from sdr_os.api import Joint, Robot

SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3}


def text(values):
    return " ".join(f"{value:.6g}" for value in np.ravel(values))


def random_tree(seed, folder, free, bodies=5):
    """Some bodies have two joints or none. Every third joint is passive, and may have a spring."""
    random, names, kinds = np.random.default_rng(seed), [], list(SIZES)
    parents = [None, *(int(random.integers(index)) for index in range(1, bodies))]

    def pose(reach):
        return (
            f'pos="{text(random.uniform(-reach, reach, 3))}" quat="{text(random.normal(size=4))}"'
        )

    def joint():
        names.append(f"j{len(names)}")
        kind = "slide" if len(names) % 4 == 2 else "hinge"
        own = f'stiffness="{random.uniform(0, 3)}" springref="0.1" damping="0.1" armature="0.01"'
        own += random.choice(["", ' frictionloss="0.1" range="-0.3 0.3"'])
        own *= len(names) % 3 == 0
        return (
            f'<joint name="{names[-1]}" type="{kind}" axis="{text(random.normal(size=3))}" '
            f'pos="{text(random.uniform(-0.05, 0.05, 3))}" ref="0.05" {own}/>'
        )

    def body(index):
        count = 0 if index == 3 else 2 if index == 2 else 1
        joints = "<freejoint/>" if free and not index else "".join(joint() for _ in range(count))
        kind = kinds[(index + seed) % len(kinds)]
        size = text(random.uniform(0.03, 0.09, SIZES[kind]))
        geom = f'<geom type="{kind}" size="{size}" {pose(0.05)}/>'
        children = "".join(body(child) for child in range(bodies) if parents[child] == index)
        place = pose(0.15) if index else f'pos="0 0 {0.15 if free else 0.08}"'
        return f'<body name="b{index}" {place}>{joints}{geom}{children}</body>'

    path = folder / f"tree{seed}.xml"
    path.write_text(f'<mujoco><compiler angle="radian"/><worldbody>{body(0)}</worldbody></mujoco>')
    passive = names[2::3]
    figures = {"kp": 20, "kd": 0.4, "effort_limit": 6, "velocity_limit": 8, "action_scale": 1}
    figures |= {"default": 0, "limits": (-0.25, 0.25), "armature": 0.01, "friction": 0.1}
    driven = random.permutation([name for name in names if name not in passive]).tolist()
    return Robot(
        name="tree",
        model=path,
        base="b0" if free else None,
        mass=mujoco.MjModel.from_xml_path(str(path)).body_mass.sum(),
        height=0.3,
        joints=[Joint(name=name, damping=0.1, **figures) for name in driven],
        passive=passive,
    )


def claw(folder, free, fingers=3):
    """Fingers of two links around a palm, all capsules and spheres. They meet when they curl."""

    def finger(n):
        angle = 2 * np.pi * n / fingers + 0.2 * n * n / fingers
        return f"""<body name="finger{n}" euler="0 0 {angle}"
            pos="{text([0.03 * fingers * np.cos(angle), 0.03 * fingers * np.sin(angle), 0])}">
          <joint name="knuckle{n}" axis="0.1 -1 0"/>
          <geom type="capsule" size="0.02" fromto="0 0 0 0 0.01 0.12"/>
          <body name="tip{n}" pos="0 0.01 0.12"><joint name="bend{n}" axis="0 -1 0.2"/>
            <geom type="capsule" size="0.02" fromto="0 0 0 -0.02 -0.01 0.1"/>
            <geom size="0.03" pos="-0.02 -0.01 0.13"/></body></body>"""

    path = folder / "claw.xml"
    path.write_text(
        f"""<mujoco><compiler angle="radian"/><worldbody><body name="palm" pos="0 0 0.3">
        {"<freejoint/>" * free}<geom size="0.06"/>{"".join(map(finger, range(fingers)))}
        </body></worldbody></mujoco>"""
    )
    figures = {"kp": 20, "kd": 0.4, "effort_limit": 6, "velocity_limit": 20, "action_scale": 1}
    figures |= {"default": 0, "limits": (-1, 2.6), "armature": 0.01, "friction": 0.1}
    names = [f"{joint}{n}" for joint in ("bend", "knuckle") for n in range(fingers)]
    return Robot(
        name="claw",
        model=path,
        base="palm" if free else None,
        mass=mujoco.MjModel.from_xml_path(str(path)).body_mass.sum(),
        height=0.1,
        joints=[Joint(name=name, damping=0.1, **figures) for name in names],
    )
