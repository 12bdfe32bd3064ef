"""The process of one step. It stores each finding at once, since it may be killed at any time.

python -m sdr_os_bench.proof.worker STEP_AS_JSON FINDING_FILE RECEIPTS_FOLDER
"""

import json
import logging
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from sdr_os.api import Device, Environment, InputError
from sdr_os.conformance import CHECKS, Outcome, Subject, run_check
from sdr_os.files import write_whole
from sdr_os.plugins.registry import installed
from sdr_os.runs.folder import RunFolder
from sdr_os_bench import measure
from sdr_os_bench.cases import Iteration, plan_for
from sdr_os_bench.gates import verify_receipt
from sdr_os_bench.launches import launch
from sdr_os_bench.outputs import write_record
from sdr_os_bench.proof.steps import Finding, Kind, Step

SAMPLING_SECONDS = 2.0
ABOUT_THE_DEVICE = ("device", "fake_device", "threads")


def conformance(step: Step, receipts: Path) -> Iterator[Finding]:
    given = step.settings
    # The kit has its own tasks and sizes.
    kept = (*ABOUT_THE_DEVICE, *installed().sections)
    settings = {key: value for key, value in given.items() if key.partition(".")[0] in kept}
    subject = Subject(
        given["backend"], engine=given["engine"], learner=given.get("learner"), settings=settings
    )
    outcomes: list[Outcome] = []
    for name in CHECKS:
        outcomes.append(run_check(subject, name))
        print(f"{name}: {outcomes[-1].status} {outcomes[-1].reason}", flush=True)
        write_whole(receipts / f"{step.name}.json", json.dumps([*map(asdict, outcomes)], indent=2))
        yield _tally(outcomes)


def walk(step: Step, receipts: Path) -> Iterator[Finding]:
    plan_for(step.settings)
    folder = RunFolder(receipts / step.name)
    run = launch(step.settings, keep=folder.path)
    assert run.receipt is not None
    faults = _faults(folder.path, run.receipt.device.kind, run.receipt.compute_path)
    shutil.rmtree(folder.checkpoints, ignore_errors=True)
    learning = f"{run.steps:,} steps, learnt in {run.receipt.learning_seconds:.1f} s"
    yield Finding(
        status="failed" if faults else "passed",
        detail=faults or learning,
        seconds_to_walk=run.seconds if run.passed else None,
        steps_per_second=run.receipt.steps_per_second,
    )


def speed(step: Step, receipts: Path) -> Iterator[Finding]:
    case = Iteration(step.settings)
    with case.setup.working():
        case.warm_up()
        samples = measure.sample(case, SAMPLING_SECONDS)
        # Checking in float64 can take longer than timing did.
        timed = Finding(
            status="out of time",
            detail="timed, but not checked",
            steps_per_second=case.plan.steps_per_iteration / fmean(samples),
            physics_on_host=_is_host(case.setup.environment, case.setup.device),
        )
        yield timed
        benchmark = measure.record("iteration", case, [[1e3 * each for each in samples]])
    write_record(path := receipts / f"{step.name}.json", benchmark)
    faults = _faults(path, benchmark.device.kind, benchmark.compute_path)
    sizes = f"{case.training.envs:,} x {case.training.horizon} steps, {case.plan.learner.name}"
    status = "failed" if faults else "passed"
    yield timed.model_copy(update={"status": status, "detail": faults or sizes})


PROCEDURES: dict[Kind, Callable[[Step, Path], Iterator[Finding]]] = {
    "conformance": conformance,
    "walk": walk,
    "speed": speed,
}


def _tally(outcomes: list[Outcome]) -> Finding:
    counts = Counter(outcome.status for outcome in outcomes)
    detail = f"{counts['passed']} of {len(CHECKS)} checks passed, {counts['skipped']} skipped"
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        first = f"{failed[0].name}: {failed[0].reason}"
        return Finding(status="failed", detail=f"{detail}, {len(failed)} failed. {first}")
    return Finding(
        status="passed" if len(outcomes) == len(CHECKS) else "out of time", detail=detail
    )


def _faults(receipt: Path, kind: str, compute_path: str) -> str:
    """A rehearsal is spared the gates that only say that it is one. The proof says that itself."""
    spared = ("compute_path", "gpu") if compute_path == "mock" else ()
    gates = verify_receipt(receipt, require_gpu=kind != "cpu")
    return "; ".join(fault for gate in gates if gate not in spared for fault in gates[gate])


def _is_host(environment: Environment, device: Device) -> bool:
    arrays = device.adapt(environment).arrays
    return device.kind != "cpu" and type(arrays.zeros(1)) is not type(device.arrays.zeros(1))


def main(order: str, finding_file: str, receipts: str) -> None:
    step, path = Step.model_validate_json(order), Path(finding_file)
    try:
        for finding in PROCEDURES[step.kind](step, Path(receipts)):
            write_whole(path, finding.model_dump_json())
    except InputError as error:
        write_whole(path, Finding(status="unavailable", detail=error.cause).model_dump_json())


if __name__ == "__main__":
    # The log then tells how far a step came, as when Genesis is still compiling.
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("sdr_os").setLevel(logging.INFO)
    main(*sys.argv[1:])
