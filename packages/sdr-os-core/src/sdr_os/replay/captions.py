"""The words on a replay: which trial it is, and what is commanded."""

from sdr_os.replay.clips import Clip, Replay

PARTS = {
    "command": ("forward {} m/s", "left {} m/s", "turn {} rad/s"),
    "pose": ("height {} m", "roll {}", "pitch {}", "yaw {} rad"),
    "jump": ("jump {} m",),
    "goal": ("goal: forward {} m", "left {} m", "up {} m"),
}
"""Of the built-in tasks' commands. Any other is given by its name."""


def title(replay: Replay, clip: Clip) -> str:
    header = replay.header
    worst = ", the worst" * (clip.trial == header.worst_trial)
    return f"trial {clip.trial + 1} of {header.trials}{worst}"


def commanded(clip: Clip, step: int) -> str:
    words = []
    for name, values in clip.commands.items():
        figures = [f"{value:z.2f}" for value in values[step]]
        if len(PARTS.get(name, ())) == len(figures):
            words += [part.format(x) for part, x in zip(PARTS[name], figures, strict=True)]
        else:
            words.append(f"{name} {', '.join(figures)}")
    return " · ".join(words)
