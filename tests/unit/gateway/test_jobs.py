import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sdr_os.runs.folder import RunFolder


def statuses(gateway):
    return {run["name"]: run["status"] for run in gateway.get("/api/runs").json()}


def start(gateway, name, **order):
    return gateway.post("/api/runs", json={"task": "balance", "name": name, **order})


def test_jobs_take_turns_up_to_a_cap(trainer, gateway_with, eventually):
    trainer()
    gateway = gateway_with(queue=2)
    first, second, _ = (start(gateway, name).json()["id"] for name in "abc")
    assert statuses(gateway) == {"a": "starting", "b": "queued", "c": "queued"}
    refusal = start(gateway, "d")
    assert (refusal.status_code, "queue is full" in refusal.json()["cause"]) == (429, True)
    gateway.post(f"/api/runs/{second}/stop")
    gateway.post(f"/api/runs/{first}/stop")
    eventually(lambda: statuses(gateway) == {"c": "starting"})


def test_on_windows_a_job_is_stopped_by_ctrl_break(
    trainer, gateway, eventually, monkeypatch, tmp_path
):
    flags, popen = [], subprocess.Popen

    def start_process(*arguments, creationflags=0, **options):
        flags.append(creationflags)
        return popen(*arguments, **options)

    trainer("trap 'touch saved; exit 130' USR1; touch ready; while :; do sleep 0.02; done")
    windows = {
        "sys": SimpleNamespace(platform="win32", executable=sys.executable),
        "signal": SimpleNamespace(CTRL_BREAK_EVENT=signal.SIGUSR1),
        "subprocess": SimpleNamespace(
            Popen=start_process, DEVNULL=subprocess.DEVNULL, CREATE_NEW_PROCESS_GROUP=512
        ),
    }
    for name, module in windows.items():
        monkeypatch.setattr(f"sdr_os_gateway.children.{name}", module)
    run = start(gateway, "a").json()["id"]
    eventually((tmp_path / "ready").exists)
    gateway.post(f"/api/runs/{run}/stop")
    eventually(lambda: statuses(gateway) == {})
    assert ((tmp_path / "saved").exists(), flags) == (True, [512])


def test_a_restart_keeps_the_queue(trainer, serve, tmp_path):
    trainer()
    with serve() as gateway:
        for name in "ba":
            start(gateway, name)
    (tmp_path / "runs" / ".queue" / "torn.json").write_text("{")
    with serve() as gateway:
        assert statuses(gateway) == {"b": "starting", "a": "queued"}


def test_the_command_has_the_order_and_not_the_token(
    trainer, gateway, eventually, monkeypatch, tmp_path
):
    monkeypatch.setenv("SDR_OS_GATEWAY__TOKEN", "open-sesame")
    trainer('printf "%s\\n" "$@" "token=$SDR_OS_GATEWAY__TOKEN" > partial; mv partial told')
    start(gateway, "my run", seed=0, settings={"network.actor": [8, 8], "ppo.gamma": "0.9"})
    eventually((tmp_path / "told").exists)
    assert (tmp_path / "told").read_text().splitlines()[3:] == [
        *("train", "balance", "--robot=cartpole", "--seed=0", f"--out={tmp_path}/runs/my run"),
        *("--set=network.actor=[8, 8]", "--set=ppo.gamma=0.9", "token="),
    ]


def test_randomisation_can_be_set_and_a_check_logs_nothing(
    trainer, gateway, eventually, caplog, tmp_path
):
    trainer('printf "%s\\n" "$@" > partial; mv partial told')
    settings = {"randomisation.friction": [0.5, 1], "randomisation.noise.gyro": "0.3"}
    with caplog.at_level("INFO", "sdr_os"):
        assert start(gateway, "a", task="walk", settings=settings).status_code == 202
    assert "auto chose" not in caplog.text
    eventually((tmp_path / "told").exists)
    assert (tmp_path / "told").read_text().splitlines()[-2:] == [
        "--set=randomisation.friction=[0.5, 1]",
        "--set=randomisation.noise.gyro=0.3",
    ]


def test_a_crash_shows_its_cause_until_it_is_dismissed(trainer, serve, eventually):
    trainer("printf 'noise\\nerror: out of memory.\\n  Lower training.envs.\\n' >&2; exit 3")
    with serve() as gateway:
        start(gateway, "a")
        eventually(lambda: statuses(gateway) == {"a": "crashed"})
    with serve() as gateway:
        (run,) = gateway.get("/api/runs").json()
        assert run["problem"] == "out of memory.\n  Lower training.envs."
        gateway.post(f"/api/runs/{run['id']}/stop")
        assert statuses(gateway) == {}


@pytest.mark.parametrize(
    ("order", "words"),
    [
        ({"task": "mine.py"}, "unknown task"),
        ({"task": "wlak"}, "Did you mean 'walk'?"),
        ({"robot": "../robot.xacro"}, "unknown robot"),
        ({"backend": "--help"}, "unknown backend"),
        ({"name": "../outside"}, "name"),
        ({"name": ".queue"}, "name"),
        ({"name": "a\n"}, "name"),
        ({"init_from": "elsewhere"}, "init_from"),
        ({"steps": 0}, "steps"),
        ({"settings": {"task": "mine.py"}}, "cannot be set"),
        ({"settings": {"cpu.robot": "robot.xacro"}}, "cannot be set"),
        ({"settings": {"robot_file.xacro": True}}, "cannot be set"),
        ({"settings": {"training.env": 4}}, "Did you mean 'training.envs'?"),
        ({"settings": {"training.envs": -4}}, "training.envs cannot be"),
        ({"settings": {"rewards.typo": 1.0}}, "typo"),
        ({"task": "walk", "robot": "cartpole"}, "cartpole"),
        ({"settings": {"rewards.": "x"}}, "rewards"),
        ({"settings": {"network.actor": "[" * 100}}, "network.actor"),
        ({"settings": {"network.actor": "[{}]"}}, "network.actor"),
        ({"backend": "cpu", "settings": {"device": 1}}, "Leave out device."),
        ({"settings": {"training.envs": 1, "training.horizon": 1}}, "training.horizon is 1."),
        ({"settings": {"envs": 4}}, "Did you mean 'training.envs'?"),
        ({"settings": {"pp.gamma": 0.9}}, "Did you mean 'ppo.gamma'?"),
        ({"settings": {"--set ppo.gamma": 0.9}}, "Did you mean 'ppo.gamma'?"),
        ({"settings": {"seed": 1}}, "a field of its own"),
        ({"settings": {"ppo.clip": "1e\u22121"}}, "minus or dash. Write ppo.clip=1e-1"),
        ({"settings": {"network.activation": '"elu"'}}, "quotation marks"),
        ({"settings": {"network.actor": "[8,\xa08]"}}, "space. Write network.actor=[8, 8]"),
        ({"name": "a/b"}, "letters, digits"),
        ({"settings": {"randomization.friction": "[1, 1]"}}, "mean 'randomisation.friction'?"),
        ({"settings": {"randomisation.noise.giro": 0.1}}, "mean 'randomisation.noise.gyro'?"),
        ({"settings": {"randomisation.gyro": 0.1}}, "mean 'randomisation.noise.gyro'?"),
        ({"settings": {"randomisation.noise": 0.1}}, "among randomisation.noise.gyro,"),
        ({"settings": {"randomisation.friction": [1.0, 0.5]}}, "The lowest comes first."),
    ],
)
def test_a_bad_order_is_refused_and_leaves_nothing(trainer, gateway, tmp_path, order, words):
    trainer()
    response = gateway.post("/api/runs", json={"task": "balance", **order})
    assert response.status_code == 422
    assert words in " ".join(response.json().values())
    assert not re.search(r"--\w|pattern|\(settings\)", response.json()["fix"])
    assert not (tmp_path / "runs").exists()


def test_a_name_is_never_used_twice(trainer, balance_run, gateway):
    trainer()
    assert start(gateway, "balance").status_code == 409
    assert [start(gateway, "a").status_code for _ in range(2)] == [202, 409]
    assert len({start(gateway, None).json()["name"] for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('task = "balance"', 'task = "task.py"'),
        ('robot = "robot/robot.toml"', 'robot = "robot.xacro"'),
        ("seed = 0", 'seed = 0\ninit_from = "../elsewhere"'),
        ("seed = 0", 'seed = 0\n"cpu.robot" = "robot.xacro"'),
    ],
)
def test_resuming_never_loads_code(trainer, balance_run, gateway, named, before, after):
    trainer()
    config = RunFolder(balance_run).config
    config.write_text(config.read_text().replace(before, after))
    response = gateway.post(f"/api/runs/{named('balance')['id']}/resume", json={"steps": 999})
    assert response.status_code == 403
    assert not named("balance")["has_job"]


def test_a_run_that_gains_code_while_it_waits_is_not_resumed(
    trainer, balance_run, gateway, named, eventually
):
    trainer()
    ahead = start(gateway, "ahead").json()["id"]
    gateway.post(f"/api/runs/{named('balance')['id']}/resume", json={"steps": 999})
    config = RunFolder(balance_run).config
    config.write_text(config.read_text().replace('"balance"', '"task.py"'))
    gateway.post(f"/api/runs/{ahead}/stop")
    eventually(lambda: statuses(gateway) == {"balance": "crashed"})
    assert "code" in named("balance")["problem"]


def test_a_finished_run_needs_more_steps_and_anothers_is_left_alone(balance_run, gateway, named):
    url = f"/api/runs/{named('balance')['id']}"
    assert "has finished" in gateway.post(f"{url}/resume").json()["cause"]
    RunFolder(balance_run).receipt.unlink()
    with RunFolder(balance_run).locked():
        assert "did not start" in gateway.post(f"{url}/stop").json()["cause"]
        assert "is running" in gateway.post(f"{url}/resume").json()["cause"]


def test_a_queued_run_never_takes_over_a_folder(trainer, balance_run, gateway, named, eventually):
    trainer()
    ahead = start(gateway, "ahead").json()["id"]
    start(gateway, "mine")
    shutil.copytree(balance_run, balance_run.with_name("mine"))
    gateway.post(f"/api/runs/{ahead}/stop")
    eventually(lambda: named("mine")["status"] != "queued")
    assert "another run took the name" in named("mine")["problem"]


def test_a_restart_resumes_what_the_job_itself_began(trainer, balance_run, serve, eventually):
    trainer()
    with serve() as gateway:
        start(gateway, "a")
        shutil.copytree(balance_run, balance_run.with_name("a"))
    trainer('echo "error: $*" >&2; exit 3')
    with serve() as gateway:
        eventually(lambda: statuses(gateway)["a"] == "crashed")
        assert "train --resume=" in gateway.get("/api/runs").text


def test_a_training_whose_gateway_was_killed_keeps_its_turn(
    trainer, balance_run, serve, eventually, monkeypatch
):
    monkeypatch.setattr("sdr_os_gateway.runs.jobs.ORPHAN_INTERVAL", 0.01)
    trainer()
    with serve() as gateway:
        for name in "ab":
            start(gateway, name)
    orphan = RunFolder(balance_run.rename(balance_run.with_name("a")))
    orphan.receipt.unlink()
    with ExitStack() as training:
        training.enter_context(orphan.locked())
        for last in (False, True):
            with serve() as gateway:
                assert statuses(gateway) == {"a": "running", "b": "queued"}
                if last:
                    training.close()
                    eventually(lambda: statuses(gateway) == {"a": "stopped", "b": "starting"})
    assert len(list(orphan.path.parent.glob(".queue/*.json"))) == 1


def test_stop_kills_a_training_that_hangs(trainer, gateway, eventually, monkeypatch, tmp_path):
    monkeypatch.setattr("sdr_os_gateway.runs.jobs.CHECKPOINT_PATIENCE", 0.01)
    trainer("trap '' TERM; touch deaf; exec sleep 600")
    run = start(gateway, "a").json()["id"]
    eventually((tmp_path / "deaf").exists)
    gateway.post(f"/api/runs/{run}/stop")
    eventually(lambda: statuses(gateway) == {})


def test_an_old_crash_does_not_hide_that_stop_can_do_nothing(
    trainer, balance_run, gateway, named, eventually
):
    trainer("exit 3")
    url = f"/api/runs/{named('balance')['id']}"
    RunFolder(balance_run).receipt.unlink()
    gateway.post(f"{url}/resume")
    eventually(lambda: statuses(gateway) == {"balance": "crashed"})
    with RunFolder(balance_run).locked():
        assert gateway.post(f"{url}/stop").status_code == 409


def test_a_run_that_crashed_without_a_folder_has_nothing_to_resume(trainer, gateway, eventually):
    trainer("exit 3")
    run = start(gateway, "a").json()["id"]
    eventually(lambda: statuses(gateway) == {"a": "crashed"})
    assert "before it began" in gateway.post(f"/api/runs/{run}/resume").json()["cause"]


def test_a_passed_run_whose_further_training_crashes_can_go_on(
    trainer, balance_run, gateway, named, eventually
):
    trainer("exit 1")
    folder, url = RunFolder(balance_run), f"/api/runs/{named('balance')['id']}"
    folder.receipt.write_text(json.dumps(json.loads(folder.receipt.read_text()) | {"passed": True}))
    assert gateway.post(f"{url}/resume").status_code == 409
    gateway.post(f"{url}/resume", json={"steps": 999})
    eventually(lambda: statuses(gateway) == {"balance": "crashed"})
    folder.config.write_text(folder.config.read_text().replace("steps = 384", "steps = 999"))
    assert gateway.post(f"{url}/resume").status_code == 202


@pytest.mark.slow
def test_real_training_outlives_a_restart_stops_and_resumes(serve, tiny, eventually):
    def steps_beyond(count):
        run = gateway.get(url).json()
        return run["status"] == "running" and run["steps"] > count

    with serve() as gateway:
        run = start(gateway, "a", backend="cpu", steps=10**9, settings=tiny).json()
        url = f"/api/runs/{run['id']}"
        eventually(lambda: steps_beyond(0))
    with serve() as gateway:
        (saved,) = gateway.get(url).json()["checkpoints"]
        eventually(lambda: steps_beyond(saved))
        gateway.post(f"{url}/stop")
        eventually(lambda: statuses(gateway) == {"a": "stopped"})
        total = gateway.get(url).json()["steps"] + 128
        gateway.post(f"{url}/resume", json={"steps": total})
        assert eventually(lambda: gateway.get(url).json()["result"])
        rows = gateway.get(f"{url}/metrics", params={"limit": 2000}).json()["rows"]
        assert [row["steps"] for row in rows] == list(range(128, total + 1, 128))
