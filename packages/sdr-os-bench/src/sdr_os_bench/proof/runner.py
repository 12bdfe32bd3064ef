"""Running a proof's steps against the clock, and writing down each as it ends."""

import io
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from zipfile import ZIP_DEFLATED, ZipFile

from sdr_os.api import InputError
from sdr_os.errors import suggest
from sdr_os.files import write_whole
from sdr_os.plugins.host import software_versions
from sdr_os_bench.cases import Overrides, plan_for, require_open_end
from sdr_os_bench.measure import now, this_host
from sdr_os_bench.outputs import prepare_outputs, write_record
from sdr_os_bench.proof.record import Proof, Result
from sdr_os_bench.proof.steps import Finding, Step, steps_for
from sdr_os_bench.proof.summary import summarise

logger = logging.getLogger("sdr_os.bench")

WORKER = (sys.executable, "-P", "-u", "-m", "sdr_os_bench.proof.worker")
SUMMARY, RECORD, RECEIPTS, LOG = "summary.md", "proof.json", "receipts.zip", "log.txt"


def prove(
    settings: Overrides, out: Path, seconds: float, sizes: Sequence[int], only: Collection[str] = ()
) -> Proof:
    deadline, steps = monotonic() + seconds, steps_for(settings, sizes)
    names = [step.name for step in steps]
    for unknown in sorted(set(only) - set(names)):
        raise InputError(f"unknown step '{unknown}'.", suggest(unknown, names))
    proof = _empty_proof(settings, steps)
    prepare_outputs(*(out / name for name in (SUMMARY, RECORD, RECEIPTS, LOG)))
    write_whole(out / LOG, "")
    waiting = [step for step in steps if step.name in (only or names)]
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch:
        receipts = Path(scratch, "receipts")
        receipts.mkdir()
        _write(proof, receipts, out)
        while waiting and (left := deadline - monotonic()) > 0:
            allowed, step = allowance(waiting, left, seconds), waiting.pop(0)
            logger.info("%s, for up to %.0f s", step.name, allowed)
            result = _run(step, allowed, receipts, out / LOG)
            logger.info("%s: %s. %s", step.name, result.finding.status, result.finding.detail)
            proof.results[names.index(step.name)] = result
            _write(proof, receipts, out)
    return proof


def allowance(waiting: Sequence[Step], left: float, whole: float) -> float:
    """Seconds for the first of `waiting`: its share of the whole, or more if there is plenty."""
    share = waiting[0].share
    return min(left, max(share * whole, left * share / sum(step.share for step in waiting)))


def _empty_proof(settings: Overrides, steps: Sequence[Step]) -> Proof:
    plan = plan_for(settings)
    require_open_end(plan)
    return Proof(
        backend=plan.backend.name,
        device=str(plan.probe.device),
        compute_path="mock" if plan.probe.mock else "real",
        host=this_host(),
        versions=software_versions(),
        timestamp=now(),
        results=[Result(step=step) for step in steps],
    )


def _run(step: Step, seconds: float, receipts: Path, log: Path) -> Result:
    began = monotonic()
    # A process that is killed cannot clear its temporary files, so they go in here.
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch, log.open("a") as output:
        print(f"== {step.name} ==", file=output, flush=True)
        file = Path(scratch, "finding.json")
        process = subprocess.Popen(
            [*WORKER, step.model_dump_json(), file, receipts],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"TMPDIR": scratch},
            process_group=0,
        )
        status = _wait(process, seconds)
        finding = Finding.model_validate_json(file.read_bytes()) if file.exists() else Finding()
    if finding.status in ("not run", "out of time"):
        ending = {"status": "out of time"}
        if status is not None:
            said = log.read_text(errors="replace").strip().splitlines()[-1]
            detail = filter(None, [finding.detail, f"ended with status {status}: {said.strip()}"])
            ending = {"status": "crashed", "detail": "; ".join(detail)}
        finding = finding.model_copy(update=ending)
    return Result(step=step, finding=finding, seconds=monotonic() - began)


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    """Its exit status, or None if its time ran out. Nothing that it started outlives it."""
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        # macOS refuses a group whose processes have all ended.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _write(proof: Proof, receipts: Path, out: Path) -> None:
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for path in sorted(receipts.rglob("[!.]*")):
            archive.write(path, path.relative_to(receipts))
    write_whole(out / RECEIPTS, packed.getvalue())
    write_record(out / RECORD, proof)
    write_whole(out / SUMMARY, summarise(proof))
