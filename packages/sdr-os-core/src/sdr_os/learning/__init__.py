"""PPO over the array API. A framework adds its gradients by subclassing `Ppo`."""

from sdr_os.learning.axes import Directions
from sdr_os.learning.groups import join_on_host
from sdr_os.learning.objective import Adam, Batch
from sdr_os.learning.ppo import Loss, Ppo

__all__ = ["Adam", "Batch", "Directions", "Loss", "Ppo", "join_on_host"]
