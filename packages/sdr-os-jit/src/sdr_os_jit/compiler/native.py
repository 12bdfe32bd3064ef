"""From LLVM's text to code that this process can call."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from sdr_os_jit.compiler import cache as disk
from sdr_os_jit.compiler.targets import Target

OPTIONS = {"opt": 1, "reloc": "pic", "codemodel": "small"}
"""The graph is already simplified. LLVM only chooses instructions and registers."""

_loaded: dict[str, Any] = {}
_loading = Lock()

Text = str | Callable[[], str]
"""Text that takes time to make can be given as a function, with a `recipe` from which it follows
by this package's code alone. It is then made only if the cache lacks its code."""


def load(text: Text, target: Target, recipe: str = "") -> int:
    """The address of the function `kernel`. It stays valid for as long as the process lives."""
    key = _key(text, target, recipe)
    with _loading:
        if key not in _loaded:
            code = cached_code(text, target, recipe)
            library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
            _loaded[key] = library.export_symbol("kernel").link(_linker(), key)
        return int(_loaded[key]["kernel"])


def cached_code(text: Text, target: Target, recipe: str) -> bytes:
    key = _key(text, target, recipe)
    if (code := disk.read(key)) is None:
        code = machine_code(text if isinstance(text, str) else text(), target)
        disk.write(key, code)
    return code


def machine_code(text: str, target: Target) -> bytes:
    """An object file, for this processor or any other; or PTX for a GPU."""
    machine, module = _machine(target), llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    return bytes(
        machine.emit_assembly(module).encode() if target.is_gpu else machine.emit_object(module)
    )


def _key(text: Text, target: Target, recipe: str) -> str:
    identity = f"{llvmlite.__version__} {OPTIONS} {target} "
    identity += text if isinstance(text, str) else f"{_own_code()} {recipe}"
    return hashlib.sha256(identity.encode()).hexdigest()


@cache
def _own_code() -> str:
    """A digest of this package's source, since its version stays the same while it is edited."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@cache
def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    maker = llvm.Target.from_triple(target.triple)
    return maker.create_target_machine(cpu=target.cpu, features=target.features, **OPTIONS)


@cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # The older linker may put code too far from its constants. The newer does not know Windows.
    return llvm.create_lljit_compiler(use_jit_link=sys.platform != "win32")
