"""The ranks that `torchrun` starts, as a `sdr_os.api.Group`: NCCL on GPUs, gloo on CPUs."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread
from typing import Any

import numpy as np
import torch
from torch import distributed

from sdr_os.api import Array, RunError
from sdr_os_torch.device import TorchDevice
from sdr_os_torch.gpu.streams import destroy_graphs

logger = logging.getLogger("sdr_os.ranks")

BEAT_SECONDS, SILENCE_SECONDS, GRACE_SECONDS = 0.5, 30.0, 10.0
LOST = "another rank has ended, or cannot be reached."
RESUME = "Its own output says why. Checkpoints are whole: start all ranks again with --resume."


class TorchGroup:
    def __init__(self, device: TorchDevice) -> None:
        kind = device.arrays.device.type
        library = distributed.Backend.default_device_backend_map.get(kind, "gloo")
        try:
            # The default group is left open, since torch cannot safely make it a second time.
            if not distributed.is_initialized():
                distributed.init_process_group("gloo")
            self._hosts = distributed.new_group(backend="gloo")
            self._devices = self._hosts if kind == "cpu" else distributed.new_group(backend=library)
        except (RuntimeError, ValueError) as error:
            raise RunError(
                f"the ranks cannot meet: {_summary(error)}",
                "Start them with torchrun. GLOO_SOCKET_IFNAME chooses the network interface.",
            ) from error
        self.size = distributed.get_world_size()
        self._pulse: _Pulse | None = None
        self._operators, self._sum = _as_operator(self._add_up, f"sum_{self._devices.group_name}")

    def mean(self, array: Array) -> Array:
        return self._sum(array) / self.size

    def exchange(self, message: bytes) -> list[bytes]:
        """By hand, since torch's own calls for objects would unpickle what the network sent."""
        lengths = [int(each) for each in self._gather(torch.tensor([len(message)]))]
        padded = np.frombuffer(message.ljust(max(1, *lengths)), dtype=np.uint8)
        parts = self._gather(torch.from_numpy(padded.copy()))
        return [part[:n].numpy().tobytes() for part, n in zip(parts, lengths, strict=True)]

    def watch(self) -> None:
        self._pulse = self._pulse or _Pulse()

    def close(self) -> None:
        if self._pulse:
            self._pulse.stop()
        if self._devices is not self._hosts:
            # NCCL cannot end while a graph holds one of its calls.
            destroy_graphs()
            # Destroying the group would wait for the other ranks, which may have failed. After a
            # run that went well, nothing is under way for this to cut short.
            self._devices.abort()
        distributed.destroy_process_group(self._hosts)
        # A group's threads end with its last reference. One that frees a tensor while Python is
        # exiting aborts the process.
        del self._hosts, self._devices, self._pulse

    def _add_up(self, own: torch.Tensor) -> torch.Tensor:
        total = own.clone(memory_format=torch.contiguous_format)
        with _naming_loss():
            distributed.all_reduce(total, group=self._devices)
        return total

    def _gather(self, own: torch.Tensor) -> list[torch.Tensor]:
        parts = [torch.empty_like(own) for _ in range(self.size)]
        with _naming_loss():
            distributed.all_gather(parts, own, group=self._hosts)
        return parts


class _Pulse:
    """Ends this process when the others are gone and it has not noticed.

    A machine that loses power closes no connection, and a GPU waits inside NCCL for ever. A time
    limit on the work would not do, since rank 0 may take minutes over a test.
    """

    def __init__(self) -> None:
        with _naming_loss():
            limit = timedelta(seconds=SILENCE_SECONDS)
            self._line = distributed.new_group(backend="gloo", timeout=limit)
        self._leaving = Event()
        self._thread = Thread(target=self._run, name="pulse", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._leaving.set()
        self._thread.join()
        distributed.destroy_process_group(self._line)

    def _run(self) -> None:
        leavers = torch.zeros(1)
        with suppress(RuntimeError):
            while not leavers:
                leavers += self._leaving.wait(BEAT_SECONDS)
                distributed.all_reduce(leavers, group=self._line)
        if not self._leaving.wait(GRACE_SECONDS):
            logger.error("%s\n  %s", LOST, RESUME)
            os._exit(RunError.exit_status)


def _as_operator(function: Callable[[Array], Array], name: str) -> tuple[object, Any]:
    """So that whatever records operators takes a collective and the wait for it together.

    The operator lasts as long as the library that comes with it.
    """
    library = torch.library.Library("sdr_os", "FRAGMENT")  # type: ignore[no-untyped-call]
    library.define(f"{name}(Tensor own) -> Tensor")  # type: ignore[no-untyped-call]
    library.impl(name, function, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
    return library, getattr(torch.ops.sdr_os, name)


@contextmanager
def _naming_loss() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(LOST, f"{RESUME}\n  torch.distributed said: {_summary(error)}") from error


def _summary(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
