"""Ranks for a learner that computes with NumPy, which has no way of its own to meet them."""

from sdr_os.api import Array, Arrays, Device, Group, InputError, Settings
from sdr_os.plugins.registry import installed


def join_on_host(_device: Device) -> Group:
    """A learner's `join`. It borrows the group of an installed library that has one."""
    for library in installed().libraries.values():
        if library.join:
            carrier = library.start(Settings(threads=1))
            return _HostGroup(library.join(carrier), carrier.arrays)
    raise InputError("no installed library lets the ranks meet.", "Install sdr-os[cpu].")


class _HostGroup:
    def __init__(self, group: Group, arrays: Arrays) -> None:
        self._group, self._arrays, self.size = group, arrays, group.size

    def mean(self, array: Array) -> Array:
        return self._arrays.to_numpy(self._group.mean(self._arrays.asarray(array))).reshape(
            array.shape
        )

    def exchange(self, message: bytes) -> list[bytes]:
        return self._group.exchange(message)

    def watch(self) -> None:
        self._group.watch()

    def close(self) -> None:
        self._group.close()
