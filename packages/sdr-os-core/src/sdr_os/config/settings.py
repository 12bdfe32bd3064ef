"""Every setting of a training run, with its default and its valid range."""

from typing import Annotated, Any, Literal

from pydantic import Field

from sdr_os.config.randomisation import RandomisationSettings
from sdr_os.config.section import Section as Section

TASK_EDITION = 2
SLOWEST_FPS, USUAL_FPS, FASTEST_FPS = 5.0, 30.0, 1000.0

Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=8192)], ...], Field(min_length=1)]
Span = tuple[Annotated[float, Field(le=0)], Annotated[float, Field(ge=0)]]


class TrainingSettings(Section):
    envs: int = Field(default=512, ge=1, le=1_000_000)
    """Environments stepped together, in each process."""
    horizon: int = Field(default=12, ge=1, le=4096)
    """Steps of each environment in one iteration."""
    steps: int | None = Field(default=None, ge=1)
    """Run exactly this many steps, rounded up to an iteration, and keep the best policy."""
    budget: int = Field(default=20_000_000, ge=1)
    """Without `steps`: give up when the test has not passed after this many."""
    averaging: float = Field(default=0.85, ge=0, lt=1)
    """The policy is a running average of the networks; this much of it stays in each iteration."""
    screen_every: int = Field(default=8, ge=1)
    """Iterations between quick tests; more before the first, after a test and in long runs."""
    screen_limit: float = Field(default=0.9, gt=0, le=1.3)
    """The full test follows a quick one that keeps within this share of every limit."""
    checkpoint_seconds: float = Field(default=10.0, ge=0)
    """Time between checkpoints; 0 writes one after every iteration."""
    keep_checkpoints: int = Field(default=10, ge=2)
    """How many of the newest checkpoints to keep."""


class NetworkSettings(Section):
    actor: Widths = (64, 64)
    """Widths of the actor's hidden layers."""
    critic: Widths = (64, 64)
    """Widths of the critic's hidden layers."""
    activation: Literal["relu", "elu"] = "relu"
    """The hidden layers' activation."""
    initial_std: float = Field(default=0.35, gt=0, le=10)
    """Exploration noise at the start, in units of action."""
    symmetry: bool = True
    """Average the actor with its mirror image, where robot and task are both symmetric."""


class PpoSettings(Section):
    epochs: int = Field(default=2, ge=1, le=100)
    """Passes over each iteration's samples."""
    minibatches: int = Field(default=4, ge=1, le=1024)
    """Gradient steps in each pass."""
    gamma: float = Field(default=0.96, gt=0, le=1)
    """Discount per control step."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    """How far advantages trust later rewards over the critic."""
    clip: float = Field(default=0.2, gt=0, le=1)
    """How far an action's probability ratio may move before it earns nothing more."""
    learning_rate: float = Field(default=1e-3, ge=1e-5, le=1e-2)
    """The first step size. It then follows `kl_target`."""
    kl_target: float = Field(default=0.025, gt=0)
    """The step size falls above twice this divergence and rises below half of it."""
    anneal_after: int = Field(default=0, ge=0)
    """Iterations after which `kl_target` shrinks, to a half at twice as many; 0 is never."""
    beta2: float = Field(default=0.97, gt=0, lt=1)
    """How much of Adam's mean squared gradient stays in each step."""
    realign_every: int = Field(default=2, ge=0)
    """Iterations until Adam turns to the gradients' new principal axes; 0 is plain Adam."""
    entropy: float = Field(default=0.002, ge=0)
    """Weight of the bonus for exploring."""
    max_grad_norm: float = Field(default=1.0, gt=0)
    """Limit on the gradient's norm, for actor and critic separately."""


class RobotFileSettings(Section):
    xacro: bool = False
    """Expand a xacro file. That runs the Python expressions in it."""
    skip_missing_meshes: bool = False
    """Go on without collision meshes that cannot be found."""
    all_joints: bool | None = None
    """Drive a legged robot's waist and arms too. By default, only if a motion moves them."""


class Settings(Section):
    task: str = ""
    """A task's name, or a Python file that defines one."""
    task_edition: int = Field(default=TASK_EDITION, ge=1, le=TASK_EDITION)
    """In edition 1, `walk` and `walk-rough` mean the tasks that now end in `-basic`."""
    robot: str | None = None
    """A robot's name or file. By default, the task's own."""
    motion: str | None = None
    """A clip's CSV file, for a task that follows one."""
    fps: float | None = Field(default=None, ge=SLOWEST_FPS, le=FASTEST_FPS)
    """The clip's frames a second, which its file does not say. By default, 30."""
    backend: str = "auto"
    """The device to train on; `auto` takes the best one available."""
    device: int = Field(default=0, ge=0)
    """Which of the backend's devices."""
    engine: str | None = None
    """The physics engine. By default, the backend's own."""
    learner: str | None = None
    """The learner. By default, the backend's own."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the weights, the randomisation and the exploration."""
    threads: int = Field(default=0, ge=0, le=4096)
    """CPU threads, which engine and learner use in turn; 0 takes every core allowed."""
    init_from: str | None = None
    """A run whose latest networks are the starting point."""
    fake_device: bool = False
    """Run a GPU backend's code on the CPU. For development: the receipt says `mock`."""
    command_range: tuple[Span, Span, Span] | None = None
    """Lowest and highest forward, left and turn command. By default, the robot's own."""
    rewards: dict[str, float] = Field(default={})
    """New weights for the task's reward terms, by name; 0 removes a term."""
    randomisation: RandomisationSettings = RandomisationSettings()
    robot_file: RobotFileSettings = RobotFileSettings()
    training: TrainingSettings = TrainingSettings()
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = PpoSettings()
    options: dict[str, Any] = Field(default={}, exclude=True)
    """The chosen backend's own settings, which users write under the backend's name."""
    engine_options: dict[str, Any] = Field(default={}, exclude=True)
    """The same for the chosen engine."""
    learner_options: dict[str, Any] = Field(default={}, exclude=True)
    """The same for the chosen learner."""
