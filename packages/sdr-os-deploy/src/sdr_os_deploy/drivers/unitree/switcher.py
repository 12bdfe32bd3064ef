"""Having the robot's own controller let go of the motors."""

import json
import logging
import time

from sdr_os_deploy import dds
from sdr_os_deploy.drivers.unitree.messages import plain_types
from sdr_os_deploy.errors import RefusedError

logger = logging.getLogger(__name__)

CHECK_MODE, RELEASE_MODE, STAND_DOWN = 1001, 1003, 1005
DISCOVERY, DISCOVERY_ELSEWHERE = 5.0, 1.0
"""s to wait for a service: on a robot's domain, and on another. A simulator has none."""
ASKS, REPLY_SECONDS = 3, 1.0
RELEASES, RELEASE_SECONDS, LYING_DOWN = 5, 1.0, 3.0


class Service:
    def __init__(self, link: dds.Link, name: str) -> None:
        self._name, self._types = name, plain_types("unitree_api")
        self._patience = DISCOVERY_ELSEWHERE if link.domain else DISCOVERY
        self._replies = link.reader(f"rt/api/{name}/response", self._types["Response"], depth=16)
        self._requests = link.writer(f"rt/api/{name}/request", self._types["Request"])

    def exists(self) -> bool:
        deadline = time.monotonic() + self._patience
        while not self._requests.get_matched_subscriptions():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True

    def call(self, api: int) -> str:
        """The reply's data."""
        types = self._types
        for _ in range(ASKS):
            identity = types["RequestIdentity"](time.monotonic_ns(), api)
            lease, policy = types["RequestLease"](0), types["RequestPolicy"](0, False)
            header = types["RequestHeader"](identity, lease, policy)
            self._requests.write(types["Request"](header, "{}", []))
            deadline = time.monotonic() + REPLY_SECONDS
            while time.monotonic() < deadline:
                for reply in dds.take(self._replies, 16):
                    if reply.header.identity == identity:
                        if code := reply.header.status.code:
                            raise self._failed(f"refused the request {api}, with the code {code}")
                        return str(reply.data)
                time.sleep(0.01)
        raise self._failed("does not answer")

    def _failed(self, how: str) -> RefusedError:
        return RefusedError(
            f"the robot's service {self._name} {how}, so its own controller may still be running.",
            "Restart the robot, and try again.",
        )


def let_go(link: dds.Link, allowed: bool, preparation: str, lie_down: bool) -> None:
    """A robot that is released while it stands falls, so that takes the person's word."""
    switcher = Service(link, "motion_switcher")
    if not switcher.exists():
        logger.info("No motion switcher was found, as on a simulator.")
        return
    for attempt in range(RELEASES + 1):
        mode = _mode(switcher)
        if not mode:
            return
        if not allowed:
            raise RefusedError(
                f"the robot's own controller ({mode!r}) has the motors.",
                f"{preparation} Then add --release, which switches it off and leaves them limp.",
            )
        if attempt == 0 and lie_down and (sport := Service(link, "sport")).exists():
            logger.info("Asking the robot to lie down.")
            sport.call(STAND_DOWN)
            time.sleep(LYING_DOWN)
        if attempt < RELEASES:
            logger.info("Switching off the robot's own controller.")
            switcher.call(RELEASE_MODE)
            time.sleep(RELEASE_SECONDS)
    raise RefusedError("the robot's own controller does not let go.", "Restart it, and try again.")


def _mode(switcher: Service) -> str:
    reply = switcher.call(CHECK_MODE)
    try:
        return str(json.loads(reply)["name"])
    except (ValueError, KeyError, TypeError):
        raise RefusedError(f"the robot's motion switcher answers {reply[:80]!r}.") from None
