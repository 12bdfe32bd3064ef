"""`bench verify-receipt`: whether a benchmark's or a run's receipt can be believed.

Gates read the raw document, so that one broken field does not hide the other faults.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sdr_os.api import Check, InputError
from sdr_os.evaluation.table import FRESH
from sdr_os.files import parse
from sdr_os.learning.networks import weights_sha256
from sdr_os.plugins.host import LIBRARIES
from sdr_os.plugins.registry import installed
from sdr_os.runs.checkpoints import latest_checkpoint
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import Receipt, file_sha256
from sdr_os.training.backends import with_library
from sdr_os_bench.records import Benchmark, Correctness, Performance, Roofline, digest, read_json
from sdr_os_bench.roofline import place
from sdr_os_bench.witnesses import contradictions

Faults = Iterator[str]


@dataclass(frozen=True)
class Claim:
    path: Path
    document: dict[str, Any]
    require_gpu: bool

    @property
    def is_run(self) -> bool:
        return self.document.get("kind") == "run"

    @property
    def names(self) -> Mapping[str, Any]:
        """The part that names the backend, the engine and the learner."""
        return self.document if self.is_run else self.document["config"]


def verify_receipt(path: Path, *, require_gpu: bool = False) -> dict[str, list[str]]:
    """What each gate found wrong. `path` is a receipt, or a run's folder."""
    path = RunFolder(path).receipt if path.is_dir() else path
    claim = Claim(path, read_json(path), require_gpu)
    return {name: _faults(gate, claim) for name, gate in GATES.items()}


def _faults(gate: Callable[[Claim], Faults], claim: Claim) -> list[str]:
    faults: list[str] = []
    try:
        faults.extend(gate(claim))
    except InputError as error:
        faults.append(error.cause.rstrip("."))
    except KeyError as error:
        faults.append(f"{error} is missing")
    except ValidationError as error:
        first = error.errors()[0]
        faults.append(f"{'.'.join(map(str, first['loc'])) or error.title}: {first['msg']}")
    except (ArithmeticError, AttributeError, OSError, TypeError, ValueError) as error:
        faults.append(f"it cannot be checked: {error}")
    return faults


def _schema(claim: Claim) -> Faults:
    if "format_version" not in claim.document:
        yield "it has no format_version"
    if claim.document["kind"] not in ("run", "benchmark"):
        yield f"its kind is {claim.document['kind']!r}, not 'run' or 'benchmark'"
        return
    parse(Receipt if claim.is_run else Benchmark, claim.document, claim.path, strict=True)
    datetime.fromisoformat(claim.document["timestamp"])


def _compute_path(claim: Claim) -> Faults:
    if (path := claim.document["compute_path"]) != "real":
        yield f"compute_path is {path!r}, not 'real'"


def _device(claim: Claim) -> Faults:
    device, name = claim.document["device"], claim.names["backend"]
    backend = installed().backends.get(name)
    if not device["name"]:
        yield "the device has no name"
    if backend and device["kind"] != backend.kind:
        yield f"the backend '{name}' runs on {backend.kind}, and the device is {device['kind']}"
    if not backend and not (device["kind"] == name and _has_plugin(claim, name)):
        yield f"the backend '{name}' is not installed, so nothing shows that {device['kind']} fits"


def _has_plugin(claim: Claim, name: str) -> bool:
    """Whether a distribution of that name is recorded, as sdr-os-NAME would be."""
    return any(name in each.split("-") for each in claim.document["versions"])


def _gpu(claim: Claim) -> Faults:
    """A receipt that names a GPU must have used it, whether or not one is required."""
    document, device = claim.document, claim.document["device"]
    if device["kind"] == "cpu":
        if claim.require_gpu:
            yield "a GPU is required, and the device is a CPU"
        return
    if document["compute_path"] != "real":
        yield "the CPU stood in for the GPU"
    if claim.is_run or document["on_device"]:
        if not (device["peak_memory"] or 0) > 0:
            yield "no memory was ever held on the GPU"
    elif claim.require_gpu:
        yield "this case ran on the host, with the GPU idle"


def _correctness(claim: Claim) -> Faults:
    if claim.is_run:
        checks = [Check(**check) for check in claim.document["checks"]]
        failed = [f"{check.name} ({check.condition})" for check in checks if not check.passed]
        if claim.document["passed"] is not True or failed:
            yield f"the policy did not pass its test{': ' + failed[0] if failed else ''}"
        if not checks:
            yield "no check is recorded"
        elif not failed and len({check.condition.endswith(FRESH) for check in checks}) < 2:
            yield "a pass needs the checks of both the test and its confirmation"
        return
    if claim.document["correctness"]["passed"] is not True:
        yield "correctness.passed is not true"
    yield from Correctness.model_validate(claim.document["correctness"]).faults()


def _finite(claim: Claim) -> Faults:
    for name, value in _leaves(claim.document):
        if isinstance(value, float) and not math.isfinite(value):
            yield f"{name} is {value}"


def _consistent(claim: Claim) -> Faults:
    if claim.is_run:
        yield from _consistent_run(claim.document)
        yield from contradictions(claim.document, RunFolder(claim.path.parent))
    else:
        yield from _consistent_case(claim.document)


def _consistent_run(run: Mapping[str, Any]) -> Faults:
    derived = {
        "steps_per_second": run["steps"] / run["learning_seconds"],
        "passed": all(Check(**check).passed for check in run["checks"]),
    }
    yield from _differences(run, derived)
    busy = run["learning_seconds"] + run["testing_seconds"]
    parts = {
        "learning_seconds plus testing_seconds": ("seconds", busy),
        "testing_seconds": ("seconds", run["testing_seconds"]),
        "learning_seconds": ("seconds", run["learning_seconds"]),
        "seconds_to_pass": ("seconds", run["seconds_to_pass"]),
        "steps_to_pass": ("steps", run["steps_to_pass"]),
        "policy_steps": ("steps", run["policy_steps"]),
    }
    for name, (whole, value) in parts.items():
        if value is not None and not 0 <= value <= run[whole]:
            yield f"{name} is {value:g}, which is not within {whole} ({run[whole]:g})"
    if run["passed"] and None in (run["steps_to_pass"], run["seconds_to_pass"]):
        yield "it passed, and does not say when"
    # Half, since the last iteration's log and checkpoint come after the pass.
    elif (
        run["steps_to_pass"] == run["steps"]
        and run["seconds_to_pass"] < run["learning_seconds"] / 2
    ):
        yield "seconds_to_pass is less than its steps took to learn"
    for name in ("threads", "ranks", "steps"):
        if run.get(name, 1) < 1:
            yield f"{name} is {run[name]}"


def _consistent_case(case: Mapping[str, Any]) -> Faults:
    """Work out again every figure that follows from others."""
    stated, config = Performance.model_validate(case["performance"]), case["config"]
    performance = Performance.of(stated.by_process(), stated.work)
    derived = {
        "performance": performance,
        "roofline": place(performance, Roofline.model_validate(case["roofline"]).ceilings),
        "correctness": Correctness.of(Correctness.model_validate(case["correctness"]).parts),
    }
    # Advice is wording, which a later release may improve.
    figures = {name: part.model_dump(exclude={"recommendation"}) for name, part in derived.items()}
    yield from _differences(case, figures)
    steps = config["envs"] * config["horizon"]
    if config["batch_size"] not in (config["envs"], steps // (config["minibatches"] or 1)):
        yield "config.batch_size is neither the environments nor a minibatch"
    if stated.work.steps < steps:
        yield "a sample has fewer steps than config.envs times config.horizon"


def _differences(stated: Mapping[str, Any], derived: Mapping[str, Any]) -> Faults:
    found = dict(_leaves(stated))
    for name, wanted in _leaves(derived):
        value = found[name]
        close = isinstance(wanted, float) and math.isclose(value, wanted, rel_tol=1e-6)
        if not (close or value == wanted):
            yield f"{name} is {value}, and the other figures give {wanted}"


def _hashes(claim: Claim) -> Faults:
    document = claim.document
    if not claim.is_run:
        if document["sha256"] != digest({k: v for k, v in document.items() if k != "sha256"}):
            yield "the file was changed after it was measured"
        return
    folder = RunFolder(claim.path.parent)
    beside = {file.name: file for file in folder.path.iterdir() if file.is_file()}
    for name in sorted({folder.policy.name, folder.onnx.name, *document["files"]}):
        if name not in beside:
            yield f"{name} is not beside the receipt"
        elif file_sha256(beside[name]) != document["files"][name]:
            yield f"{name} is not the file that was tested"
    # Checkpoints are large, and a run that is handed on may do without them.
    checkpoint = latest_checkpoint(folder)
    if checkpoint and weights_sha256(checkpoint.latest.networks) != document["weights_sha256"]:
        yield "weights_sha256 is not that of the latest checkpoint"


def _versions(claim: Claim) -> Faults:
    registry, wanted = installed(), {"python", "sdr-os-core", *LIBRARIES}
    used = (
        registry.engines.get(claim.names["engine"]),
        registry.learners.get(claim.names["learner"]),
    )
    # The first is the framework itself. The others may be builds that exclude each other.
    wanted.update(name for each in used if each for name in each.distributions[:1])
    # A backend that borrows the learner's library is started by the plugin that lends it.
    backend, learner = registry.backends.get(claim.names["backend"]), used[1]
    if backend and learner and with_library(backend, learner.library) is not backend:
        wanted.add(registry.libraries.origins[learner.library][0])
    elif plugin := registry.backends.origins.get(claim.names["backend"]):
        wanted.add(plugin[0])
    if missing := sorted(name for name in wanted if not claim.document["versions"].get(name)):
        yield f"no version is recorded for {', '.join(missing)}"


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value in a document, under its dotted name."""
    if not isinstance(value, Mapping | list | tuple):
        yield name, value
        return
    for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from _leaves(child, f"{name}.{key}" if name else str(key))


GATES: dict[str, Callable[[Claim], Faults]] = {
    "schema": _schema,
    "compute_path": _compute_path,
    "device": _device,
    "gpu": _gpu,
    "correctness": _correctness,
    "finite": _finite,
    "consistent": _consistent,
    "hashes": _hashes,
    "versions": _versions,
}
