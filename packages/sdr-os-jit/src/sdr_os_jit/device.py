"""The backend `cpu`. It has nothing to start: engine and learner keep to the thread budget."""

from sdr_os.api import Device, Settings
from sdr_os.math.arrays import NumpyArrays
from sdr_os.plugins.host import processor_name


def start(_settings: Settings) -> Device:
    return Device(kind="cpu", name=processor_name(), arrays=NumpyArrays())
