"""A clip's upload, a run that starts from it, and its ghost in a simulation."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os.policy.controller import OnnxController
from sdr_os.robots.lookup import find_robot
from sdr_os_deploy.skills import Skills
from sdr_os_deploy.sources.console import introduction
from sdr_os_gateway.runtimes.messages import Introduction
from sdr_os_gateway.runtimes.session import RuntimeSession
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.stage import describe
from sdr_os_gateway.wire import MOST_BYTES

FIXTURES = Path(__file__).parents[2] / "fixtures"
POLICY = FIXTURES / "policies" / "g1-29-track.onnx"
WAVE = (FIXTURES / "motions" / "wave.csv").read_bytes()


def upload(gateway, content=WAVE, filename="wave.csv"):
    return gateway.post("/api/motions", params={"filename": filename}, content=content)


def start(gateway, **order):
    return gateway.post("/api/runs", json={"task": "track", "backend": "cpu", **order})


def test_a_run_starts_from_an_uploaded_clip(trainer, gateway, eventually, tmp_path):
    trainer('printf "%s\\n" "$@" > said; mv said arguments; exec sleep 600')
    clip = upload(gateway, filename="../../<b>my wave.csv").json()
    assert (clip["name"], clip["joints"]) == ("_b_my wave.csv", 29)
    assert start(gateway, motion=clip["id"], fps=60).json()["name"].startswith("track-_b_my_wave")
    eventually(Path("arguments").exists)
    flags = dict(x.split("=", 1) for x in Path("arguments").read_text().splitlines() if "=" in x)
    assert (Path(flags["--motion"]).read_bytes(), flags["--fps"]) == (WAVE, "60.0")
    assert Path(flags["--motion"]).is_relative_to(tmp_path / "runs" / ".motions")


def test_what_cannot_be_followed_is_refused_before_anything_starts(gateway, monkeypatch):
    monkeypatch.setattr("sdr_os_gateway.uploads.motions.MOST_MOTIONS", 1)
    assert "holds no clip" in upload(gateway, b"<robot/>").json()["cause"]
    assert "none was given" in start(gateway).json()["cause"]
    assert start(gateway, motion=str(FIXTURES / "motions" / "wave.csv")).status_code == 404
    gap = upload(gateway, WAVE.replace(b"0.7779", b"", 1)).json()["id"]
    assert start(gateway, motion=gap).json()["cause"].startswith("wave.csv, line 1: there is a gap")
    assert "takes no motion" in start(gateway, task="balance", motion=gap).json()["cause"]
    upload(gateway)
    assert (start(gateway, motion=gap).status_code, gateway.get("/api/runs").json()) == (404, [])


def test_a_resume_reads_no_clip_from_outside_the_run(balance_run, gateway, named):
    config = balance_run / "config.toml"
    config.write_text(f'motion = "../wave.csv"\n{config.read_text()}')
    answer = gateway.post(f"/api/runs/{named('balance')['id']}/resume", json={"steps": 1000})
    assert answer.status_code == 403


def test_the_ghost_moves_with_the_robot_and_a_reset_plays_it_again():
    controller = OnnxController.read(POLICY)
    simulation = Simulation(find_robot("g1-29"), controller)
    (skill,) = describe(simulation).skills
    assert (skill.kind, skill.clip.name) == ("clip", "wave")

    def places(poses):
        return np.reshape(poses, (-1, 7))[:, :3]

    start = places(simulation.motion().ghost)
    assert all(simulation.step({}) for _ in range(100))
    motion = simulation.motion()
    assert simulation.skills.status.played == 2.0
    assert np.abs(places(motion.ghost) - start).max() > 0.3
    assert np.abs(places(motion.ghost) - places(motion.poses)).max() < 0.1
    simulation.reset()
    assert simulation.skills.status.played == 0
    assert places(simulation.motion().ghost) == pytest.approx(start)


def test_a_robot_s_runtime_tells_of_its_clip_without_sending_it():
    skills = Skills([OnnxController.read(POLICY)])
    said = introduction(SimpleNamespace(skills=skills, driver=SimpleNamespace(real=True)), "g1")
    assert len(json.dumps(said)) < MOST_BYTES
    stage = json.loads(RuntimeSession(Introduction(**said), None).stage)
    clip = {"name": "wave", "seconds": skills.metadata["motion_seconds"]}
    assert [(each["kind"], each["clip"]) for each in stage["skills"]] == [("clip", clip)]
