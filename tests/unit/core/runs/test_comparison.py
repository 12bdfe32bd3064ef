import csv
import json
import shutil
import tomllib
from pathlib import Path

import pytest
import tomli_w

from sdr_os.plugins.registry import installed

FORMULA = '=HYPERLINK("x")<b>é'


@pytest.fixture
def add_run(balance_run):
    """A copy of a real run, made to have passed after `seconds`, with other settings."""

    def add(name, seconds, **settings):
        run = shutil.copytree(balance_run, Path("all", name))
        config = tomllib.loads((run / "config.toml").read_text())
        (run / "config.toml").write_text(tomli_w.dumps(config | settings))
        receipt = json.loads((run / "receipt.json").read_text())
        result = {"seconds_to_pass": seconds, "steps_to_pass": seconds and 100 * seconds}
        (run / "receipt.json").write_text(json.dumps(receipt | result | {"passed": bool(seconds)}))
        return run

    return add


def test_seeds_are_grouped_and_only_what_differs_is_shown(cli, add_run):
    for seed, seconds in enumerate([10, 40, 20, None]):
        add_run(f"a{seed}", seconds, seed=seed, device=seed, rewards={"effort": -1.0})
    (add_run("a4", 1, rewards={"effort": -1.0}) / "receipt.json").unlink()
    add_run("b", 50)
    best, other = json.loads(cli("runs", "compare", "all", "all/b", "--json").out)
    assert (best["settings"], best["runs"]) == ({"rewards.effort": None}, 1)
    assert [other[key] for key in ("runs", "finished", "pass_rate")] == [5, 4, 0.75]
    assert [other[f"seconds_to_pass_{x}"] for x in ("lowest", "median", "highest")] == [10, 20, 40]
    shown = cli("runs", "compare", "all", "--plot=plots/a.html").out
    assert "3 of 4 (1 unfinished)   20.0 (10.0 to 40.0)   2,000 (1,000 to 4,000)" in shown
    page = Path("plots/a.html").read_text()
    assert page.count("<i style") == 4
    assert 'left: 80.0%" title="40.0 s"' in page


def test_text_stays_text_and_numbers_stay_numbers(cli, add_run):
    add_run("a", 1, engine=FORMULA, rewards={"effort": -0.5})
    add_run("b", 2, engine="1e5", rewards={"effort": -2.0})
    assert FORMULA in cli("runs", "compare", "all", "--csv=a.csv", "--plot=a.html").out
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["engine"] for row in rows] == [f"'{FORMULA}", "'1e5"]
    assert [row["rewards.effort"] for row in rows] == ["-0.5", "-2.0"]
    assert "<b>" not in Path("a.html").read_text(encoding="utf-8")


def without_randomisation(run):
    """As the first release wrote its settings."""
    config = tomllib.loads((run / "config.toml").read_text())
    table = config.pop("randomisation")
    (run / "config.toml").write_text(tomli_w.dumps(config))
    return table


def test_a_run_that_recorded_no_randomisation_had_its_tasks_own(cli, add_run):
    usual = without_randomisation(add_run("old", 1))
    add_run("new", 2)
    add_run("slippery", 3, randomisation=usual | {"friction": [0.1, 0.2]})
    variants = json.loads(cli("runs", "compare", "all", "--json").out)
    assert [(each["runs"], each["settings"]) for each in variants] == [
        (2, {"randomisation.friction": usual["friction"]}),
        (1, {"randomisation.friction": [0.1, 0.2]}),
    ]


def test_a_task_files_unrecorded_randomisation_is_one_caution(cli, add_run):
    without_randomisation(add_run("old", 1, task="task.py"))
    add_run("new", 2, task="task.py")
    shown = cli("runs", "compare", "all")
    assert "randomisation of old was not recorded" in shown.out + shown.err
    assert "randomisation." not in shown.out


def test_an_engines_own_settings_differ_only_between_runs_that_use_it(cli, add_run):
    def differing():
        return list(json.loads(cli("runs", "compare", "all", "--json").out)[0]["settings"])

    add_run("a", 1, engine="abacus", abacus={"beads": 8})
    add_run("b", 2, engine="mujoco")
    assert differing() == ["engine"]
    add_run("c", 3, engine="abacus", abacus={"beads": 9})
    assert differing() == ["engine", "abacus.beads"]


def test_an_edited_robot_is_a_difference(cli, add_run):
    add_run("a", 1)
    with (add_run("b", 1) / "robot" / "robot.toml").open("a") as file:
        file.write("# edited\n")
    variants = json.loads(cli("runs", "compare", "all", "--json").out)
    assert [list(variant["settings"]) for variant in variants] == [["robot"], ["robot"]]


def test_the_table_has_names_defaults_the_best_and_a_caution(cli, add_run):
    task = installed().tasks["balance"].build(installed().robots["cartpole"].load())
    term, reward = next(iter(task.rewards.items()))
    add_run("heavy", 30, rewards={term: 77.0})
    add_run("plain", 10, ppo={"gamma": 0.5})
    add_run("never", None, rewards={term: 78.0})
    shown = cli("runs", "compare", "all", "--plot=a.html").out
    rows = shown.splitlines()[2:6]
    assert [row.split()[0] for row in rows] == ["plain", "heavy", "never", "(defaults)"]
    assert f"{reward.weight} (default)" in rows[0]
    assert {
        str(reward.weight),
        str(tomllib.loads(Path("all/heavy/config.toml").read_text())["ppo"]["gamma"]),
    } <= set(rows[3].split())
    for text in (shown, Path("a.html").read_text("utf-8")):
        assert "Best: plain. It passed in the fewest seconds." in text
        assert "Reward weights differ" in text


def test_of_runs_that_did_not_pass_the_nearest_is_first(cli, add_run):
    for name, value in (("far", 5.0), ("near", 1.5), ("unfinished", 0)):
        path = add_run(name, None, engine=name) / "receipt.json"
        checks = [{"name": "lean", "condition": "calm", "value": value, "limit": 1.0}]
        path.write_text(json.dumps(json.loads(path.read_text()) | {"checks": checks}))
    path.unlink()
    shown = cli("runs", "compare", "all").out
    assert [row.split()[0] for row in shown.splitlines()[2:5]] == ["near", "far", "unfinished"]
    assert ("150% of its limit" in shown, "Best: near. None passed" in shown) == (True, True)


def test_edited_files_are_told_by_their_differences_and_not_by_hashes(cli, add_run):
    for seconds, (name, source) in enumerate({"a": "x = 1", "b": "x = 2"}.items(), 1):
        run = add_run(name, seconds, task="task.py")
        (run / "task.py").write_text(f"raise SystemExit\n{source}\n")
    robot = tomllib.loads((run / "robot" / "robot.toml").read_text())
    joint = robot["joints"][0]
    before, joint["kp"] = joint["kp"], 123.0
    (run / "robot" / "robot.toml").write_text(tomli_w.dumps(robot))
    shown = cli("runs", "compare", "all").out
    assert f"cartpole of a: joints.{joint['name']}.kp is 123.0, not {before}." in shown
    assert "task.py of b differs from task.py of a: it drops `x = 1`; it adds `x = 2`." in shown
    assert "@" not in shown


def test_a_damaged_run_is_named_and_the_rest_are_compared(cli, add_run):
    add_run("a", 1)
    (add_run("b", 1) / "receipt.json").write_text("{")
    done = cli("runs", "compare", "all")
    assert (done.status, "1 of 1" in done.out) == (0, True)
    assert f"{Path('all/b/receipt.json')} is truncated or damaged" in done.err


def test_no_file_of_a_run_can_be_written_over(cli, balance_run):
    assert cli("runs", "compare", "--csv", balance_run / "config.toml").status == 2
    assert "there is no run in nowhere" in cli("runs", "compare", "nowhere").err
