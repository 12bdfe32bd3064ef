"""An iteration's samples in a new order."""

import numpy as np

from sdr_os.api import Array
from sdr_os.config.settings import PpoSettings
from sdr_os_jit.compiler.graph import Memory
from sdr_os_jit.compiler.scalar import gather
from sdr_os_jit.learner.perceptron import Floats, Workspace
from sdr_os_jit.learner.storage import Storage
from sdr_os_jit.runtime.kernels import Argument, Operand, allocate, per_share
from sdr_os_jit.runtime.threads import Job


class Minibatches:
    """Each is padded to whole tiles, with samples that have no weight."""

    def __init__(self, space: Workspace, storage: Storage, settings: PpoSettings) -> None:
        self._space, self._storage = space, storage
        self.size = storage.envs * storage.horizon // settings.minibatches
        self.padded = self.size + -self.size % space.tile
        length = self.padded * settings.minibatches
        self._columns = allocate(1, length, dtype=np.int32)
        self._memory = allocate(len(storage.learnt), length)
        self.weights = allocate(1, self.padded)
        """Of each sample in a mean."""
        self.weights[:, : self.size] = 1 / self.size
        # Here a share is one row, for a row fits in the cache while it is read out of order.
        columns = Operand("indices", (Argument(self._columns.ctypes.data), Argument(0)), 1)
        source, to = per_share(storage.learnt), per_share(self._memory, "rows")
        launch = space.launch(_pick, columns, source, to)
        self._shuffling = Job([launch], length * len(self._memory), share=length, tile=length)

    def shuffle(self, order: Array) -> None:
        columns = self._columns.reshape(-1, self.padded)[:, : self.size]
        columns[...] = self._storage.columns(order[: columns.size]).reshape(columns.shape)
        self._space.threads.run(self._shuffling)

    def rows(self, minibatch: int, name: str) -> Floats:
        return self._memory[self._storage.rows[name], minibatch * self.padded :]


def _pick(columns: Memory, source: Memory, to: Memory) -> None:
    to[0] = gather(source, columns[0])
