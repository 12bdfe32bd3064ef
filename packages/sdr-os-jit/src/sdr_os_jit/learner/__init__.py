"""The learner `jit`: PPO with samples in the lanes, and a gradient that is written by hand."""
