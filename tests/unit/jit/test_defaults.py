"""What `cpu` trains with, and what happens to a task or a model that cannot be compiled."""

import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sdr_os.api import Scene
from sdr_os.config.sources import from_mapping
from sdr_os.math.arrays import NumpyArrays
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import read_builtin, write_robot
from sdr_os.sim import standing_pose
from sdr_os.training.plan import make_plan
from sdr_os.training.setup import Setup
from sdr_os_jit import plugin
from sdr_os_jit.compiler import native
from sdr_os_jit.compiler.targets import Target
from sdr_os_jit.engine import objections
from sdr_os_jit.engine.engine import objection

EXAMPLES = Path(__file__).parents[3] / "examples" / "tasks"
SHORT = ["--backend=cpu", "--steps=128", "--set=training.envs=16", "--set=training.horizon=8"]


def setup(task, **settings):
    given = {"task": str(task), "backend": "cpu", "threads": 1, "training.envs": 12, **settings}
    return Setup(make_plan([from_mapping(given, "test")]))


@pytest.mark.parametrize(
    "task", ["balance", "walk-rough", *sorted(EXAMPLES.glob("*.py"))], ids=lambda x: Path(x).stem
)
def test_every_term_of_a_task_compiles_and_agrees_with_numpy(task):
    """With as many environments as a Go2 has joints, so that no axis is known by its length."""
    ours, plain = (setup(task, **{"jit.compile_terms": x}).environment for x in (True, False))
    assert [part.on_numpy for part in ours._parts] == [{}] * 3
    random, ended = np.random.default_rng(0), 0
    for seed in range(50):
        plain.load_state(ours.state())
        actions = random.normal(0, 2, (12, ours.actions))
        for each in (ours, plain):
            each.arrays.seed(seed)
            each.step(actions)
        for name in ("observation", "reward", "done", "timed_out"):
            np.testing.assert_allclose(getattr(ours, name), getattr(plain, name), atol=2e-3)
        ended += ours.done.sum()
    assert ended
    assert ours.take_statistics() == pytest.approx(plain.take_statistics(), abs=1e-4)


def test_a_run_says_once_which_term_is_not_compiled(cli):
    Path("task.py").write_text(
        "from sdr_os.tasks import Reward\n"
        "BASE = 'balance'\n"
        "def derive(task):\n"
        "    odd = lambda state: state.xp.sort(state.action, axis=1)[:, 0]\n"
        "    return task.with_rewards(odd=Reward(odd, 0.1))\n"
    )
    ran = cli("train", "task.py", "--out=run", "--json", *SHORT)
    assert (
        " ".join(ran.err.split()).count("the reward 'odd' runs on NumPy, since it uses sort") == 1
    )
    assert [json.loads(ran.out)[name] for name in ("engine", "learner")] == ["jit", "jit"]
    assert json.loads(Path("run/metrics.jsonl").read_text())["reward/odd"] != 0
    assert tomllib.loads(Path("run/config.toml").read_text())["jit"]["turns"] == 8


STATEFUL = {
    "an attribute of the state": """
def f(s):
    change, s.before = s.joint_vel - getattr(s, "before", 0), s.joint_vel.copy()
    return change[:, 0] ** 2""",
    "slots": """
@dataclasses.dataclass(slots=True)
class Change:
    before: object = 0
    def __call__(self, s):
        change, self.before = s.joint_vel - self.before, s.joint_vel.copy()
        return change[:, 0] ** 2
f = Change()""",
    "another module": """
import helper
helper.calls = 0
def f(s): return abs(s.joint_vel[:, 0]) * helper.is_late()""",
    "a cached view": """
view = functools.cache(lambda s: s.joint_vel[:, 0])
def f(s): return np.abs(view(s))""",
    "another term": """
shared = {}
def g(s):
    shared["v"] = s.joint_vel**2
    return s.height
def f(s): return shared["v"].max(1)""",
    "copies": """
def f(s):
    kept = s.memory("kept", 1)
    old = [s.xp.asarray(kept, copy=True), copy.copy(kept), kept.astype(float, copy=False)]
    kept[...] = s.joint_vel
    return abs(3 * kept - sum(old))[:, 0] * isinstance(kept, np.ndarray)""",
}


@pytest.mark.parametrize("case", STATEFUL)
def test_a_task_file_s_own_state_works_as_on_the_reference_engine(case, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("helper.py").write_text("def is_late():\n  global calls\n  calls += 1\n  return calls > 6")
    Path("task.py").write_text(
        "import copy, dataclasses, functools, numpy as np\n"
        "from sdr_os.tasks import Reward\n"
        f"BASE, g = 'balance', lambda s: s.height{STATEFUL[case]}\n"
        "def derive(task): return task.with_rewards(g=Reward(g, 1.0), f=Reward(f, 1.0))"
    )
    means = []
    for engine in ("mujoco", "jit"):
        environment = setup("task.py", engine=engine).environment
        environment.engine.reset(
            np.ones(12, bool), standing_pose(environment.task.robot, 12, NumpyArrays())
        )
        for step in range(10):
            environment.step(np.full((12, 1), np.sin(step)))
        means.append(environment.take_statistics()["reward/f"])
    assert means[1] == pytest.approx(means[0], rel=1e-3)
    assert means[0] > 0.01


def test_an_engine_gets_the_library_that_it_speaks(monkeypatch):
    pytest.importorskip("sdr_os_torch")
    engines, libraries = installed().engines, []

    def create(scene, device):
        libraries.append(device.arrays.library)
        return engines["mujoco"].create(scene, None)

    mine = replace(engines["mujoco"], name="mine", library="torch", create=create)
    monkeypatch.setitem(engines, "mine", mine)
    assert (setup("balance", engine="mine").device.arrays.library, libraries) == (
        "numpy",
        ["torch"],
    )


def test_beside_the_first_torch_plugin_the_backend_cpu_stays_that_one_s(monkeypatch):
    monkeypatch.setattr(plugin, "distributions", lambda name: [SimpleNamespace(version="0.1.0")])
    assert list(plugin.register_backends()) == []


def edited_cartpole(old, new):
    write_robot(read_builtin("cartpole"), Path("robot"))
    model = Path("robot/robot.xml")
    assert old in model.read_text()
    model.write_text(model.read_text().replace(old, new, 1))
    return read_builtin("cartpole").model_copy(update={"model": model.absolute()})


TENDON = '<tendon><fixed stiffness="1"><joint joint="hinge" coef="1"/></fixed></tendon><worldbody>'


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("<worldbody>", TENDON, "tendon"),
        ("<worldbody>", '<equality><joint joint1="hinge"/></equality><worldbody>', "equality"),
        ("<worldbody>", '<actuator><motor joint="hinge"/></actuator><worldbody>', "actuators"),
        ("<worldbody>", '<option viscosity="0.1"/><worldbody>', "fluid"),
        ("<worldbody>", '<option cone="elliptic"/><worldbody>', "cone"),
        ("<worldbody>", '<option integrator="RK4"/><worldbody>', "integrator"),
        ("<worldbody>", '<option><flag gravity="disable"/></option><worldbody>', "flags"),
        ("<worldbody>", '<default><geom condim="6"/></default><worldbody>', "contact settings"),
        ("<worldbody>", '<default><general gear="2"/></default><worldbody>', "motors"),
        ("<worldbody>", '<default><position ctrlrange="0 1"/></default><worldbody>', "motors"),
        ("<worldbody>", '<default><general armature="1"/></default><worldbody>', "motors"),
        ("<worldbody>", '<default><geom adhesion="5"/></default><worldbody>', "sticks"),
        ('type="capsule"', 'type="capsule" surfacevel="1 0 0 0 0 0"', "surface moves"),
        ('name="hinge"', 'name="hinge" type="ball"', "ball joint"),
        ('name="hinge"', 'name="hinge" damping="0 1"', "not linear"),
        ('name="slider"', 'name="slider" solreflimit="0.1 1"', "solref"),
        ('name="slider"', 'name="slider" actuatorfrcrange="-1 1"', "force at a joint"),
        ('name="pole"', 'name="pole" gravcomp="1"', "gravity compensation"),
        ('type="capsule"', 'type="capsule" margin="0.01"', "margin"),
    ],
)
def test_what_the_engine_lacks_is_named(old, new, reason):
    scene = {"envs": 1, "control_dt": 0.02, "substeps": 2, "exact": True}
    assert objection(Scene(robot=read_builtin("cartpole"), **scene)) is None
    assert reason in objection(Scene(robot=edited_cartpole(old, new), **scene))


@pytest.mark.parametrize("cause", ["a tendon", "2 joints"])
def test_such_a_model_goes_to_mujoco_unless_jit_was_asked_for(cli, monkeypatch, cause):
    edited_cartpole("<worldbody>", TENDON if cause == "a tendon" else "<worldbody>")
    monkeypatch.setattr(objections, "MOST_STATEMENTS", 1000)
    arguments = ["train", "balance", "--robot=robot", "--json", *SHORT]
    refused = cli(*arguments, "--engine=jit", "--out=refused")
    assert (refused.status, Path("refused").exists()) == (2, False)
    ran = cli(*arguments, "--out=run")
    assert [json.loads(ran.out)[name] for name in ("engine", "learner")] == ["mujoco", "jit"]
    evaluated = cli("eval", "run", "--engine=jit")
    assert evaluated.status == 2
    for outcome in (refused, ran, evaluated):
        assert f"the model has {cause}" in " ".join(outcome.err.split())
    assert cli("train", "--resume=run", "--steps=256").status in (0, 1)


def test_a_misspelt_or_impossible_setting_of_the_engine_is_refused(cli):
    assert "jit.turns" in cli("train", "balance", "--set=jit.turn=3", *SHORT).err
    assert cli("train", "balance", "--set=jit.turns=0", *SHORT).status == 2


def test_a_run_folder_holds_no_code_and_needs_no_cache(cli, balance_run):
    assert not [
        path
        for path in balance_run.rglob("*")
        if path.is_file() and b"\x7fELF" in path.read_bytes()
    ]
    shutil.copytree(balance_run, "moved")
    assert cli("train", "--resume=moved", "--steps=512").status in (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "target",
    [
        Target("aarch64-unknown-linux-gnu", "cortex-a78ae", "", 4, 32),
        Target("arm64-apple-darwin", "apple-m1", "", 4, 32),
    ],
    ids=["jetson", "mac"],
)
def test_all_of_a_training_s_kernels_compile_for_arm(target, monkeypatch):
    """They cannot run here, so they are only counted. `nox -s aarch64` runs them."""
    sizes = []

    def load(text, on, recipe=""):
        sizes.append(len(native.machine_code(text() if recipe else text, on)))
        return 1

    monkeypatch.setattr(native, "load", load)
    monkeypatch.setattr("sdr_os_jit.engine.engine.host", lambda *_: target)
    monkeypatch.setattr("sdr_os_jit.runtime.threads.Threads.run", lambda *_: None)
    with np.errstate(all="ignore"):
        arm = setup("walk-rough")
        arm.learner(arm.new_networks())
    assert len(sizes) > 30
    assert max(sizes) > 50_000
