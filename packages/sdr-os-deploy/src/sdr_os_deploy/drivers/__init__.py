"""Finding a driver: a plugin by its name, or `FILE.py:CLASS`."""

import runpy
from importlib.metadata import entry_points
from pathlib import Path

from sdr_os_deploy.driver import Driver
from sdr_os_deploy.errors import DeployError, RefusedError

GROUP = "sdr_os_deploy.drivers"


def installed() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def find_driver(name: str) -> type[Driver]:
    plugins, (file, _, member) = entry_points(group=GROUP), name.rpartition(":")
    if name not in plugins.names and not (file.endswith(".py") and Path(file).is_file()):
        raise RefusedError(
            f"there is no driver '{name}'.",
            f"Choose from: {', '.join(installed())}. Or give your own as FILE.py:CLASS.",
        )
    try:
        found = plugins[name].load() if name in plugins.names else runpy.run_path(file).get(member)
    except DeployError:
        raise
    except Exception as error:
        raise RefusedError(f"the driver '{name}' cannot be loaded: {error!r}.") from None
    if not (isinstance(found, type) and issubclass(found, Driver)):
        raise RefusedError(f"'{name}' is no subclass of sdr_os_deploy.driver.Driver.")
    return found
