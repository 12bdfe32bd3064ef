"""The session of a robot that `sdr-os-deploy` runs. Each of its reports is a frame.

The interlock's rules hold, and these beside them. It begins unarmed, and only `arm_robot` arms it.
A new driver, or damping for any reason, disarms it. A stop is passed on at once, and means damping.
"""

import asyncio
import math
from time import monotonic
from typing import Any

import numpy as np

from sdr_os.api import InputError
from sdr_os.math.rotations import local_gravity
from sdr_os_deploy.kinds import widest_ranges
from sdr_os_deploy.skills import FALLEN_TILT
from sdr_os_gateway.runtimes.figure import Figure
from sdr_os_gateway.runtimes.messages import Introduction, Report
from sdr_os_gateway.safety import STILL
from sdr_os_gateway.teleop.messages import Action, Ask, Frame, Operate, RuntimeState, SkillState
from sdr_os_gateway.teleop.session import Session
from sdr_os_gateway.teleop.stage import Runtime, Scenery, Stage, controls

REPORT_PERIOD = 0.02
MOST_WAITING = 8
"""Messages for the robot. Beyond that, it is sent only a stop."""


class RuntimeSession(Session):
    subject = "runtime"
    farewell = "the link to the robot has ended."

    def __init__(self, introduction: Introduction, figure: Figure | None) -> None:
        policies = [each.model_dump(exclude_none=True) for each in introduction.policies]
        undrawn = Scenery(robot=introduction.robot, base=None, shapes=[], meshes={}, ground=None)
        stage = Stage(
            **vars(figure.scenery if figure else undrawn),
            **controls(policies),
            control_dt=REPORT_PERIOD,
            feet=[],
            effort_limits={},
            sensors_at_rest=[],
            runtime=Runtime(driver=introduction.driver, real=introduction.real),
        )
        super().__init__(introduction.id, stage, widest_ranges(policies))
        self.introduction, self._figure, self._began = introduction, figure, monotonic()
        self.outbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        """For the robot; None once the session has ended."""
        self.latest: Report | None = None
        self._armed_by: int | None = None
        self.interlock.latch("unarmed")

    def end(self) -> None:
        super().end()
        self.outbox.put_nowait(None)

    def stop(self) -> None:
        super().stop()
        self.outbox.put_nowait({"type": "stop"})

    def act(self, viewer: int, action: Action) -> None:
        if action.type == "arm":
            raise InputError("`arm` arms only a simulation.", "For this robot, send `arm_robot`.")
        super().act(viewer, action)
        self._disarm_for_new_driver()

    def depart(self, viewer: int) -> None:
        super().depart(viewer)
        self._disarm_for_new_driver()

    def operate(self, viewer: int, request: Operate) -> None:
        if request.type == "arm_robot":
            self.interlock.arm(viewer, request.frame)
            self._armed_by = viewer
        else:
            self.interlock.permit(viewer, request.frame)
            self._request(request.type)

    def hear(self, report: Report) -> None:
        before, self.latest = self.latest, report
        if before and report.stops != before.stops:
            self.interlock.latch("unarmed")
        if report.state != "policy" or (report.skills and report.skills.fallen):
            self.interlock.await_letting_go()
        command, seat = self._next_command()
        commands = {**command.inputs, "command": command.velocity}
        self._send(type="commands", armed=not seat["stop"], commands=commands)
        self._publish(seat["frame"], self._frame(report, seat).model_dump_json())

    def _disarm_for_new_driver(self) -> None:
        if self.interlock.driver != self._armed_by and not self.interlock.stop:
            self.interlock.latch("unarmed")

    def _meddle(self, action: Action) -> None:
        if action.type != "reset":
            raise InputError(f"'{action.type}' is for the console's own simulations.")
        # It only acknowledges a guard, and moves nothing.
        self._request("reset")

    def _ask(self, request: Ask) -> None:
        self._request("skill", mode=request.mode, height=request.height)

    def _request(self, word: str, **details: Any) -> None:
        if not self._send(type="request", word=word, **details):
            raise InputError("the robot does not answer.")

    def _send(self, **message: Any) -> bool:
        if self.latest is None or self.outbox.qsize() >= MOST_WAITING:
            return False
        self.outbox.put_nowait(message | {"time": self.latest.time})
        return True

    def _frame(self, report: Report, seat: dict[str, Any]) -> Frame:
        tilt, is_over = None, False
        if report.base_quat:
            ((x, y, z),) = local_gravity(np, np.array([report.base_quat]))
            tilt = (round(math.atan2(-y, -z), 3), round(math.atan2(x, math.hypot(y, z)), 3))
            is_over = bool(-z < math.cos(FALLEN_TILT))
        first = self.introduction.policies[0].task
        idle = SkillState(skill=None, mode=first, waiting=False, fallen=is_over, note="")
        skills, inputs = report.skills or idle, dict(report.commands)
        return Frame(
            **seat,
            time=round(monotonic() - self._began, 3),
            poses=self._figure.poses(report.joint_pos, report.base_quat) if self._figure else [],
            velocity=[],
            contacts=[],
            torques=[],
            fallen=skills.fallen,
            command=inputs.pop("command", STILL),
            inputs=inputs,
            paused=False,
            checkpoint=None,
            policy_sha256=None,
            skills=skills,
            runtime=RuntimeState.model_validate(vars(report) | {"tilt": tilt}),
        )
