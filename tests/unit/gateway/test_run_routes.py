import json
import os
import shutil
import sys

import pytest

from sdr_os.plugins.registry import installed
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import append_row, read_rows, rewind


def test_the_catalogue(gateway):
    tasks = {task["name"]: task["robot"] for task in gateway.get("/api/tasks").json()}
    assert tasks["walk"] == "go2"
    assert "go2" in [robot["name"] for robot in gateway.get("/api/robots").json()]
    assert gateway.get("/api/health").json()["status"] == "ok"


def test_a_backend_that_is_missing_says_how_to_mend_it(gateway, monkeypatch):
    from sdr_os.api import Probe
    from sdr_os.plugins.probes import BackendStatus

    status = BackendStatus("cpu", "sdr-os-torch", "1", Probe(reason="it is off", fix="Turn it on."))
    monkeypatch.setattr("sdr_os_gateway.catalogue.survey", lambda: [status])
    (backend,) = gateway.get("/api/backends").json()
    assert (backend["available"], backend["fix"]) == (False, "Turn it on.")


def test_a_backend_that_is_not_installed_says_how_to_get_it(gateway, monkeypatch):
    monkeypatch.delitem(installed().backends, "cuda", raising=False)
    missing = {x["name"]: x["command"] for x in gateway.get("/api/backends/missing").json()}
    assert (missing["cuda"], "cpu" in missing) == ('pip install ".[cuda]"', False)


def test_a_comparison_keeps_a_damaged_run_and_ranks_no_runs_of_different_tasks(
    balance_run, walk_run, gateway, named
):
    (shutil.copytree(walk_run, walk_run.with_name("broken")) / "receipt.json").write_text("{")
    ids = [named(name)["id"] for name in ("broken", "walk", "balance")]
    found = gateway.get("/api/comparison", params={"run": ids}).json()
    assert (found["best"], "differ in task" in found["ranking"]) == (None, True)
    assert [each["settings"].get("robot") for each in found["entrants"]][2:] == [None]
    assert {each["settings"].get("robot") for each in found["entrants"][:2]} == {"go2", "cartpole"}


def test_a_run_from_the_command_line_is_shown_whole(balance_run, gateway, named):
    run = gateway.get(f"/api/runs/{named('balance')['id']}").json()
    assert (run["status"], run["robot"], run["steps"]) == ("failed", "cartpole", 384)
    assert run["checkpoints"] == [128, 256, 384]
    assert run["settings"]["training.envs"] == "16"
    assert run["result"]["conditions"] == ["leaning"]
    for name in run["files"]:
        response = gateway.get(f"/api/runs/{run['id']}/files/{name}")
        assert response.content == (balance_run / name).read_bytes()
        assert response.headers["Content-Disposition"].startswith("attachment")
    assert "policy.onnx" in run["files"]


def test_a_failed_run_replays_its_worst_trial_until_it_loses_its_receipt(walk_run, gateway, named):
    route = f"/api/runs/{named('walk')['id']}"
    replay = gateway.get(f"{route}/replay").json()
    assert gateway.get(route).json()["has_replay"]
    assert replay["title"].endswith("the worst")
    assert f"{replay['title'].capitalize()}:" in (walk_run / "report.html").read_text()
    assert len(replay["poses"]) == len(replay["commanded"]) > 100
    assert replay["poses"][0] != replay["poses"][-1]
    (walk_run / "replay.safetensors").write_text("spoilt")
    assert "truncated or damaged" in gateway.get(f"{route}/replay").text
    (walk_run / "receipt.json").unlink()
    assert not gateway.get(route).json()["has_replay"]
    assert gateway.get(f"{route}/replay").status_code == 404


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.toml", b"\xff\xfe"),
        ("receipt.json", b"{"),
        ("robot/robot.toml", b"name = ["),
        pytest.param("config.toml", b"a = " + b"[" * 2000, id="deep settings"),
        pytest.param("receipt.json", b"[" * 100_000, id="deep receipt"),
        pytest.param("robot/robot.toml", b"a = " + b"[" * 2000, id="deep robot"),
        ("metrics.jsonl", b'{"format_version": 99}\n'),
    ],
)
def test_a_damaged_run_shows_as_damaged_and_the_rest_list(
    balance_run, gateway, named, name, content
):
    broken = shutil.copytree(balance_run, balance_run.with_name("broken"))
    (broken / "receipt.json").unlink()
    (broken / name).write_bytes(content)
    run = named("broken")
    assert (run["status"], named("balance")["status"]) == ("damaged", "failed")
    assert run["problem"]
    assert gateway.get(f"/api/runs/{run['id']}").json()["status"] == "damaged"
    assert gateway.get(f"/api/runs/{run['id']}/metrics").status_code in (200, 422)
    assert gateway.post(f"/api/runs/{run['id']}/resume").status_code == 409
    assert not gateway.post("/api/sessions", json={"run": run["id"]}).is_server_error


def test_a_folder_that_is_moved_during_a_request_is_not_found(
    balance_run, gateway, named, monkeypatch, tmp_path
):
    def move(*_):
        return balance_run.rename(tmp_path / "elsewhere")

    monkeypatch.setattr("sdr_os_gateway.runs.views.own_file", move)
    assert gateway.get(f"/api/runs/{named('balance')['id']}").status_code == 404


def test_a_resume_does_not_change_when_a_run_started(balance_run, named):
    started = named("balance")["started"]
    os.utime(balance_run / "config.toml", (2e9, 2e9))
    assert named("balance")["started"] == started


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("application/json", "{", "not valid JSON"),
        ("application/x-www-form-urlencoded", '{"task": "walk"}', "Content-Type"),
    ],
)
def test_a_body_that_is_not_json_is_named(gateway, kind, body, words):
    response = gateway.post("/api/runs", content=body, headers={"Content-Type": kind})
    assert (response.status_code, words in response.text) == (422, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_folder_name_is_listed(balance_run, gateway):
    for name in ("sweep/<b>é & ü", os.fsdecode(b"caf\xe9")):
        shutil.copytree(balance_run, balance_run.parent / name)
    runs = gateway.get("/api/runs").json()
    assert {run["name"] for run in runs} == {"balance", "sweep/<b>é & ü", "caf?"}
    assert all(gateway.get(f"/api/runs/{run['id']}").is_success for run in runs)


def test_a_request_cannot_name_a_path(balance_run, gateway, named, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (balance_run / "report.html").unlink()
    (balance_run / "report.html").symlink_to(tmp_path / "secret")
    run = f"/api/runs/{named('balance')['id']}"
    for path in ("/api/runs/balance", "/api/runs/%2e%2e", f"{run}/files/report.html"):
        assert gateway.get(path).status_code == 404
    for name in ("task.py", "%2e%2e%2f%2e%2e%2fsecret"):
        assert gateway.get(f"{run}/files/{name}").is_client_error


def test_metrics_come_in_pages_and_go_on_live(balance_run, gateway, named):
    url, path = f"/api/runs/{named('balance')['id']}/metrics", RunFolder(balance_run).metrics

    def page(after, **query):
        return gateway.get(url, params={"cursor": after["cursor"], **query}).json()

    first = gateway.get(url, params={"limit": 2}).json()
    second = page(first)
    assert first["rows"] + second["rows"] == read_rows(path)
    assert [(each["from_start"], each["more"]) for each in (first, second)] == [(1, 1), (0, 0)]

    line = json.dumps({"format_version": 1, "iteration": 4}) + "\n"
    for part, rows in ((line[:9], []), (line[9:], [{"iteration": 4}])):
        with path.open("a") as file:
            file.write(part)
        assert page(second, wait=0.01)["rows"] == rows

    rewind(path, 1)
    for iteration in range(2, 200):
        append_row(path, {"iteration": iteration})
    resumed = page(second)
    assert (resumed["from_start"], len(resumed["rows"])) == (True, 199)


def test_a_spoilt_line_stops_neither_the_curves_nor_a_resume(trainer, balance_run, gateway, named):
    trainer()
    url, folder = f"/api/runs/{named('balance')['id']}", RunFolder(balance_run)
    rows, spoilt = read_rows(folder.metrics), b'\0\0\0"steps": 96}\n'
    folder.receipt.unlink()
    folder.metrics.write_bytes(spoilt + folder.metrics.read_bytes() + spoilt)
    assert gateway.get(f"{url}/metrics").json()["rows"] == rows
    assert gateway.post(f"{url}/resume").status_code == 202


@pytest.mark.parametrize("position", [7, 10**14])
def test_a_cursor_that_follows_no_line_starts_again(balance_run, gateway, named, position):
    cursor = f"{RunFolder(balance_run).metrics.stat().st_ino}-{position}"
    page = gateway.get(f"/api/runs/{named('balance')['id']}/metrics?cursor={cursor}").json()
    assert (page["from_start"], len(page["rows"])) == (True, 3)


def test_metrics_that_link_out_of_the_run_are_not_served(balance_run, gateway, named, tmp_path):
    metrics = RunFolder(balance_run).metrics
    metrics.symlink_to(metrics.rename(tmp_path / "secret"))
    assert gateway.get(f"/api/runs/{named('balance')['id']}/metrics").json()["rows"] == []


def test_prometheus(balance_run, gateway, named):
    from prometheus_client.parser import text_string_to_metric_families

    gateway.post("/api/sessions", json={"run": named("balance")["id"]})
    (balance_run / "receipt.json").unlink()
    with RunFolder(balance_run).locked():
        families = list(text_string_to_metric_families(gateway.get("/metrics").text))
    found = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert found["sdr_os_runs", "running"] == 1
    assert found["sdr_os_run_steps", "balance"] == 384
    assert found["sdr_os_teleop_sessions",] == 1
