"""A process that holds one case and times it on request. Both ways, a line is one JSON value.

A revision's worker is driven by other revisions, so requests may be added but never changed.
"""

import json
import os
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from time import perf_counter
from typing import Any

from sdr_os.errors import SdrError
from sdr_os_bench.cases import Case, find_case
from sdr_os_bench.launches import RSS_UNIT
from sdr_os_bench.records import Correctness


def answers(orders: Iterator[Any]) -> Iterator[Any]:
    """The first order names the case and its settings; each later one is a request."""
    first = next(orders)
    case = find_case(first["case"])(first["settings"])
    requests: dict[str, Callable[[], Any]] = {
        "warm up": case.warm_up,
        "sample": lambda: _slowed(case.sample(), first["slowdown"]),
        "check": lambda: Correctness.of(case.check()).model_dump(),
        "memory": lambda: _peak_memory(case),
    }
    with nullcontext() if case.own_processes else case.setup.working():
        yield "ready"
        for order in orders:
            yield requests[order]()


def _slowed(seconds: float, share: float) -> float:
    """A planted slowdown: real work on the CPU, for a share of the time that the sample took."""
    began = perf_counter()
    while (extra := perf_counter() - began) < share * seconds:
        pass
    return seconds + extra


def _peak_memory(case: Case) -> int:
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT
    return host + (case.setup.device.peak_memory() or 0)


def main() -> None:
    # Libraries print, from Python and from C, so answers get a descriptor of their own.
    with os.fdopen(os.dup(1), "w", buffering=1) as replies:
        os.dup2(2, 1)
        try:
            for answer in answers(map(json.loads, sys.stdin)):
                print(json.dumps({"answer": answer}), file=replies)
        except SdrError as error:
            failure = {"status": error.exit_status, "cause": error.cause, "fix": error.fix}
            print(json.dumps(failure), file=replies)


if __name__ == "__main__":
    main()
