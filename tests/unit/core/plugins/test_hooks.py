"""Every hook is documented, and its example in the documentation works."""

import inspect
import json
import re
from dataclasses import fields
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import sdr_os
from sdr_os.api import hooks
from sdr_os.conformance import CHECKS
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import read_builtin, write_robot

DOCS = Path(__file__).parents[4] / "docs"
HOOKS = [name for name, each in vars(hooks).items() if hasattr(each, "sdr_os_spec")]


def section(hook):
    found = re.search(rf"^### `{hook}`\n(.*?)^##", (DOCS / "plugins.md").read_text(), re.M | re.S)
    assert found, f"docs/plugins.md has no section for {hook}"
    return found[1]


@pytest.fixture
def example(install, request):
    """Installs the example for the hook that the test is named after."""
    text = section(request.node.name.removeprefix("test_hook_"))
    site = install(re.search(r"```python\n(.*?)```", text, re.S)[1])
    assert installed().problems == []
    return site


@pytest.fixture
def train(tiny):
    pytest.importorskip("sdr_os_torch")

    def train(task="balance", backend="cpu", **options):
        return sdr_os.train(task, backend=backend, steps=128, settings=tiny, **options)

    return train


def test_the_hooks_are_found():
    assert {"register_backends", "receive_metrics"} <= set(HOOKS)


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_has_documentation_and_a_test(hook):
    specification, text = getattr(hooks, hook), section(hook)
    assert inspect.getdoc(specification)
    assert f"def {hook}(" in text
    assert f"test_hook_{hook}" in globals()
    for descriptor in get_args(get_type_hints(specification)["return"]):
        names = {field.name for field in fields(descriptor)} - {"name", "summary"}
        assert [name for name in names if f"`{name}`" not in text] == []


def test_every_conformance_check_is_documented():
    documented = re.findall(r"^\| `([\w-]+)` \|", (DOCS / "conformance.md").read_text(), re.M)
    assert documented == list(CHECKS)


def test_hook_register_robots(example, cli):
    write_robot(read_builtin("cartpole"), example)
    assert "rover" in cli("robots", "list").out
    assert installed().robots["rover"].load().joint_names == ["slider"]


def test_hook_register_tasks(example, train):
    run = train("balance-gently").run
    assert json.loads((run / "receipt.json").read_text())["task"] == "balance-gently"
    assert sdr_os.evaluate(run).checks


def test_hook_register_engines(example, cli, train):
    assert train(engine="fine").engine == "fine"
    assert cli("backends", "check", "cpu", "--engine=fine", "--only=free-fall").status == 0


def test_hook_register_learners(example, train):
    row = json.loads((train(learner="watchful").run / "metrics.jsonl").read_text())
    assert row["largest_weight"] > 0


def test_hook_register_libraries(example, train):
    assert train(learner="on-one-core").learner == "on-one-core"


def test_hook_register_backends(example, train):
    assert train(backend="laptop").backend == "laptop"


def test_hook_register_commands(example, cli):
    assert cli("greet", "go2").out == "Hello, go2.\n"


def test_hook_receive_metrics(example, train):
    assert (train().run / "rewards.csv").read_text().startswith("128,")
