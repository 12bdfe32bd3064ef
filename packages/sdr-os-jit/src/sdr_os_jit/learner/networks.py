"""The actor with its mirror image, and the critic, on a tile of samples."""

from collections.abc import Sequence

from sdr_os.api import Layers, Networks
from sdr_os_jit.compiler.graph import Memory
from sdr_os_jit.learner.perceptron import Floats, Perceptron, Workspace
from sdr_os_jit.physics.algebra import Vector, add, scale


class Actor(Perceptron):
    """With a mirror, every sample goes through it twice: as it is, and as its mirror image."""

    def __init__(self, space: Workspace, networks: Networks, weights: Floats) -> None:
        """`weights` are the learner's: the log deviations, the actor's and the critic's."""
        self._mirror, self.start = networks.mirror, len(networks.log_std)
        widths, copies = _widths(networks.actor), 2 if networks.mirror else 1
        super().__init__(space, widths, networks.activation, weights[self.start :], copies)

    def show(self, observation: Vector, inputs: Sequence[Memory]) -> None:
        inputs[0][:] = seen = observation[: len(inputs[0])]
        if self._mirror:
            inputs[1][:] = _times(seen, self._mirror.observation)

    def mean(self, outputs: Sequence[Memory]) -> Vector:
        if not self._mirror:
            return list(outputs[0])
        return scale(add(outputs[0][:], _times(outputs[1][:], self._mirror.action)), 0.5)

    def blame(self, mean_slopes: Vector, output_slopes: Sequence[Memory]) -> None:
        """From the loss's slopes for the mean, to those for the outputs."""
        output_slopes[0][:] = share = scale(mean_slopes, 1 / len(output_slopes))
        if self._mirror:
            output_slopes[1][:] = _times(share, self._mirror.action.T)


class Critic(Perceptron):
    def __init__(self, space: Workspace, networks: Networks, weights: Floats) -> None:
        self.start = len(weights) - sum(w.size + bias.size for w, bias in networks.critic)
        super().__init__(
            space, _widths(networks.critic), networks.activation, weights[self.start :]
        )


def _times(vector: Vector, matrix: Floats) -> Vector:
    """`vector @ matrix`, for a matrix that is mostly zeros."""
    return [
        sum(vector[row] * float(column[row]) for row in column.nonzero()[0].tolist())
        for column in matrix.T
    ]


def _widths(layers: Layers) -> list[int]:
    return [len(layers[0][0]), *(len(bias) for _, bias in layers)]
