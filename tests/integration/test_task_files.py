import json
import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

from sdr_os.policy.controller import OnnxController
from sdr_os.tasks import Actions, Command, Randomisation, Sensor, Task, Trials

ROOT = Path(__file__).parents[2]
QUICK = ["--backend", "cpu", "--set", "training.envs=8", "--set", "threads=1", "--steps", 1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def follow(cli, page):
    """Run a page's commands, cut short. So short a training fails its test."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert lines
    for number, line in enumerate(lines, 1):
        _, *words = shlex.split(line)
        cut = ["--steps", 200 * number] if "--resume" in words else QUICK * (words[0] == "train")
        outcome = cli(*words, *cut)
        assert outcome.status == (1 if words[0] == "eval" else 0), outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("page", ["first-walk.md", "your-task.md", "randomisation.md"])
def test_the_tutorials_commands_work_when_cut_short(cli, page):
    Path("examples").symlink_to(ROOT / "examples")
    follow(cli, page)
    if page == "your-task.md":
        assert "height" in OnnxController.read(Path("crouch.onnx")).metadata["inputs_at_rest"]
        assert json.loads(Path("runs/thrifty/metrics.jsonl").read_text())["reward/power"] < 0


def test_the_tutorial_shows_the_examples_as_they_are():
    sources = "".join(path.read_text() for path in (ROOT / "examples" / "tasks").glob("*.py"))
    assert [block in sources for block in blocks("your-task.md", "python")] == [True, True]


def test_the_blocks_of_the_paw_tutorial_add_up_to_the_example():
    typed = "".join(blocks("new-task.md", "python")).splitlines()
    example = (ROOT / "examples/tasks/paw.py").read_text().splitlines()
    assert [line for line in typed if line] == [line for line in example if line]


@pytest.mark.slow
def test_the_paw_tutorial_works_when_cut_short(cli):
    Path("paw.py").write_text("".join(blocks("new-task.md", "python")))
    follow(cli, "new-task.md")
    assert "paw" in OnnxController.read(Path("paw.onnx")).metadata["input_ranges"]


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, len(blocks("task-model.md", "python"))))
def test_each_example_of_the_task_model_trains_compiled(cli, number):
    examples = blocks("task-model.md", "python")
    Path("mine.py").write_text(examples[0] + examples[number])
    outcome = cli("train", "mine.py", *QUICK)
    assert (outcome.status, "runs on NumPy" in outcome.err) == (0, False), outcome.err


@pytest.mark.slow
def test_the_manuals_own_test_judges_a_run(cli, walk_run):
    Path("shove.py").write_text(*blocks("own-tests.md", "python"))
    assert "lowest height" in cli("eval", walk_run, "--test", "shove.py").out


@pytest.mark.parametrize(
    ("page", "described"),
    [
        ("task-model.md", Task),
        ("task-model.md", Actions),
        ("task-model.md", Command),
        ("task-model.md", Sensor),
        ("own-tests.md", Trials),
        ("randomisation.md", Randomisation),
    ],
)
def test_the_manual_names_every_field(page, described):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert [x.name for x in fields(described) if not re.search(f"`{x.name}[`=]", text)] == []


def test_only_training_executes_a_runs_source(cli):
    source, trace = Path("mý task.PY"), Path("executed")
    text = "open('executed', 'w').close()\r\nBASE = 'balance'\r\ndef derive(task): return task\r\n"
    source.write_bytes(text.encode("utf-8-sig"))
    assert cli("train", source, *QUICK, "--out", "runs/mine").status == 0
    assert Path("runs/mine/task.py").read_bytes() == source.read_bytes()
    source.unlink()
    trace.unlink()
    assert cli("eval", "runs/mine").status == 1
    assert cli("export", "runs/mine", "--out", "mine.onnx").status == 0
    assert cli("runs", "list").status == 0
    assert cli("train", "balance", *QUICK, "--init-from", "runs/mine").status == 0
    assert not trace.exists()
    assert cli("train", "--resume", "runs/mine", "--steps", 200).status == 0
    assert trace.exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def derive(task:", "task.py: SyntaxError"),
        ("\nimport nothing_like_it", "task.py, line 2: ModuleNotFoundError"),
        ("x = 1", "no function `derive`"),
        ("def derive(task): pass", "returned None"),
        ("def derive(task):\n    return task.with_reward()", "task.py, line 2: AttributeError"),
        ("BASE = 'wlak'\ndef derive(task): return task", "Did you mean 'walk'"),
        (
            "from sdr_os.tasks import Reward\n"
            "def derive(task): return task.with_rewards(wide=Reward(lambda s: s.torque, 1))",
            "the reward 'wide' has the shape (8, 12)",
        ),
        (
            "from dataclasses import replace\ndef derive(task): return replace(task, name='mine')",
            "renames the task 'walk' to 'mine'",
        ),
        (
            "from dataclasses import replace\n"
            "def derive(task):\n"
            "    return replace(task, robot=task.robot.model_copy(update={'gait_hz': 1}))",
            "changes the robot",
        ),
    ],
)
def test_a_faulty_task_file_is_exit_2_before_any_folder_exists(cli, source, message):
    Path("task.py").write_text(source)
    outcome = cli("train", "task.py", *QUICK)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not Path("runs").exists()
