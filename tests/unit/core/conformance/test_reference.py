"""The reference PPO's gradients, which are written by hand, against finite differences."""

import numpy as np
import pytest

from sdr_os.conformance.reference import Actor
from sdr_os.conformance.script import ScriptedEnvironment
from sdr_os.math.arrays import NumpyArrays

NUDGE = 1e-6


@pytest.mark.parametrize(("activation", "mirrored"), [("relu", True), ("elu", False)])
def test_the_actors_gradients_are_its_slopes(activation, mirrored):
    actor = Actor(ScriptedEnvironment(NumpyArrays()).networks(activation, mirrored))
    random = np.random.default_rng(0)
    seen, slope = random.normal(size=(20, 5)), random.normal(size=(20, 2))
    before = np.sum(actor.forward(seen) * slope)
    for weight, gradient in zip(actor.weights, actor.backward(slope), strict=True):
        nudge = NUDGE * random.normal(size=weight.shape)
        weight += nudge
        after = np.sum(actor.forward(seen) * slope)
        assert after - before == pytest.approx(np.sum(gradient * nudge), rel=1e-3)
        weight -= nudge
