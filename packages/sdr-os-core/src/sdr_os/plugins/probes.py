"""Asking backends whether they can run. A driver may hang or abort, so they answer from a child."""

import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from tempfile import TemporaryFile

from sdr_os.api import BackendDescriptor, Probe
from sdr_os.config.resolve import resolve
from sdr_os.config.sources import from_environment
from sdr_os.plugins.registry import installed

TIME_LIMIT = 30.0
MARK = "sdr-os probe: "


@dataclass(frozen=True)
class BackendStatus:
    name: str
    distribution: str
    version: str
    probe: Probe


def survey() -> list[BackendStatus]:
    """Every installed backend, the one that `auto` likes most first."""
    backends = installed().backends
    requests = resolve([each for each in from_environment() if each.key == "fake_device"])
    probes = probe_all(backends.values(), fake=requests.fake_device)
    ordered = sorted(backends, key=lambda name: -backends[name].priority)
    return [BackendStatus(name, *backends.origins[name], probes[name]) for name in ordered]


def probe_all(
    backends: Iterable[BackendDescriptor], device: int = 0, fake: bool = False
) -> dict[str, Probe]:
    with ThreadPoolExecutor(max_workers=16) as pool:
        pending = {each.name: pool.submit(probe, each, device, fake) for each in backends}
    return {name: future.result() for name, future in pending.items()}


def probe(backend: BackendDescriptor, device: int = 0, fake: bool = False) -> Probe:
    if not backend.isolate_probe:
        return _probe_here(backend, device, fake)
    command = [sys.executable, "-P", "-m", __name__, backend.name, str(device), str(int(fake))]
    status, output = _run(command)
    # Drivers print too, so the answer is marked.
    if MARK in output:
        return Probe(**json.loads(output.rpartition(MARK)[2].splitlines()[0]))
    if status is None:
        return Probe(reason=f"its probe hung for {TIME_LIMIT:g} s", fix="Check its driver.")
    how = signal.strsignal(-status) if status < 0 else f"status {status}"
    last_words = "".join(f": {line}" for line in output.strip().splitlines()[-1:])
    return Probe(reason=f"its probe died ({how}){last_words}", fix="Check its driver.")


def _run(command: list[str]) -> tuple[int | None, str]:
    """The exit status, or None past the time limit, and all that was printed."""
    # A pipe would stay open for as long as any process that the driver started.
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        status = None
        try:
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(TIME_LIMIT)
        finally:
            child.kill()
            # A process that is stuck in a driver cannot even be killed.
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
        log.seek(0)
        return status, log.read()


def _probe_here(backend: BackendDescriptor, device: int, fake: bool) -> Probe:
    try:
        found = Probe(**json.loads(json.dumps(asdict(backend.probe(device, fake)))))
    except (Exception, SystemExit) as error:
        return Probe(reason=f"its probe raised {error!r}", fix="Reinstall it.")
    if found.mock and not fake:
        return Probe(reason="it has only a fake device", fix="Set SDR_OS_FAKE_DEVICE=1 to use it.")
    return found if found.available or found.reason else replace(found, reason="it gave no reason")


if __name__ == "__main__":
    # The parent has reported the other plugins' faults, and they are not this one's last words.
    logging.disable()
    answer = _probe_here(installed().backends[sys.argv[1]], int(sys.argv[2]), sys.argv[3] == "1")
    print(MARK + json.dumps(asdict(answer)), flush=True)
    # Drivers hang and crash on the way out too.
    os._exit(0)
