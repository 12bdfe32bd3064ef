"""What the source calls in torch exists in the installed one, even if only a GPU would call it."""

import ast
from pathlib import Path
from pkgutil import resolve_name

import pytest

pytest.importorskip("torch")

PACKAGES = Path(__file__).parents[3] / "packages"


def torch_names(source):
    """The full name of all that it imports from torch, or reaches from there by dots."""
    nodes, imported = list(ast.walk(ast.parse(source))), {"torch": "torch"}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith("torch."):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    yield from imported.values()
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = parts = ast.unparse(node).split(".")
            if first in imported and all(map(str.isidentifier, parts)):
                yield ".".join([imported[first], *rest])


def missing(source):
    for name in sorted(set(torch_names(source))):
        try:
            # Our own operators exist only once they are defined.
            resolve_name("torch.ops" if name.startswith("torch.ops.") else name)
        except (AttributeError, ImportError):
            yield name


def test_every_name_exists():
    sources = {file: file.read_text("utf-8") for file in PACKAGES.glob("*/src/**/*.py")}
    users = {file: text for file, text in sources.items() if "torch" in text}
    assert users
    assert [(file.name, name) for file, text in users.items() for name in missing(text)] == []


def test_a_name_that_torch_lacks_is_noticed():
    source = "from torch import cuda as gpu, nope; torch.cuda.odd().x; gpu.init(); gpu.even"
    assert list(missing(source)) == ["torch.cuda.even", "torch.cuda.odd", "torch.nope"]
