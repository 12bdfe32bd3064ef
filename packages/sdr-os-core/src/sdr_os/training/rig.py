"""sdr-os-torch 0.1.0 imports this name."""

from sdr_os.training.setup import Setup as Rig

__all__ = ["Rig"]
