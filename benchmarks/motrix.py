"""MotrixSim's step beside MuJoCo's bare batch call, as `sdr-os bench target physics` times ours.

    pip install motrixsim==0.10.1 && python benchmarks/motrix.py

It is no engine of ours, so it gets the nominal Go2, and nothing but its own `step` is timed.
"""

from time import perf_counter

import motrixsim
import mujoco
import numpy as np

from sdr_os.api import Scene
from sdr_os.math.arrays import NumpyArrays
from sdr_os.robots.model import load_model
from sdr_os.sim import standing_pose
from sdr_os_bench.cases import plan_for
from sdr_os_bench.targets.physics import STEPS, BarePhysics

TURNS = 8


def mjcf(scene: Scene) -> str:
    spec, feet = load_model(scene.robot), {name for x in scene.robot.feet for name in x.geoms}
    spec.option.timestep = scene.control_dt / scene.substeps
    for geom in list(spec.geoms):
        if geom.contype and (scene.all_shapes_collide or geom.name in feet):
            geom.contype, geom.conaffinity = 1, 0
        else:
            spec.delete(geom)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), contype=0)
    for joint in scene.robot.joints:
        motor = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_position(kp=joint.kp, kv=joint.kd)
        motor.forcerange = (-joint.effort_limit, joint.effort_limit)
    return str(spec.to_xml())


def main() -> None:
    plan = plan_for({"task": "walk", "engine": "mujoco"})
    for collisions in ("feet", "all"):
        scene = Scene(**vars(plan.scene) | {"collisions": collisions})
        model, bare = motrixsim.load_mjcf_str(mjcf(scene)), BarePhysics(plan, scene, 0)
        start = standing_pose(scene.robot, scene.envs, NumpyArrays())
        noise = np.random.default_rng(0).normal(size=(STEPS, *start.joint_pos.shape))
        spread = scene.robot.per_joint("action_scale") * plan.settings.network.initial_std
        targets, laps = list((start.joint_pos + spread * noise).astype(np.float32)), []
        for _ in range(1 + TURNS):
            data = motrixsim.SceneData(model, batch=[scene.envs])
            positions = [start.base_pos, np.roll(start.base_quat, -1, axis=1), start.joint_pos]
            data.set_dof_pos(np.ascontiguousarray(np.hstack(positions)), model)
            began = perf_counter()
            for each in targets:
                data.actuator_ctrls = np.ascontiguousarray(each)
                model.step_n(data, scene.substeps)
            laps.append((perf_counter() - began, bare.time(start, targets)))
        theirs, reference = STEPS * scene.envs / np.mean(laps[1:], axis=0)
        print(
            f"{collisions}: {theirs:,.0f} steps/s, {theirs / reference:.2f} times mujoco.batch; "
            f"the bases end at a median height of {np.median(data.dof_pos[:, 2]):.2f} m"
        )


if __name__ == "__main__":
    main()
