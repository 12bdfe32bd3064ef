"""The gateway's settings, which come from `SDR_OS_GATEWAY__*` variables."""

import secrets
from typing import Annotated

from pydantic import AfterValidator, Field

from sdr_os.api import Section
from sdr_os.config.resolve import check_names, under, validate
from sdr_os.config.sources import from_environment
from sdr_os.plugins.registry import installed

SECTION = "gateway"

Origin = Annotated[
    str,
    Field(pattern=r"^https?://[^/*\s]+/?$"),
    AfterValidator(lambda origin: origin.lower().removesuffix("/")),
]


class GatewaySettings(Section):
    token: str = Field(default_factory=lambda: secrets.token_urlsafe(24), pattern=r"^[!-~]+$")
    """What every request must carry. By default, a new random one at each launch."""
    origins: tuple[Origin, ...] = ()
    """Where a console that is hosted apart may come from, such as https://console.example."""
    hosts: tuple[str, ...] = ()
    """Further names by which the gateway is reached, such as a proxy's."""
    jobs: int = Field(default=1, ge=1)
    """Trainings that run at once."""
    queue: int = Field(default=16, ge=0)
    """Trainings that may wait for their turn."""
    sessions: int = Field(default=4, ge=1)
    """Simulations that run at once."""
    viewers: int = Field(default=128, ge=1, le=400)
    """Drivers and watchers at once, of all simulations together."""
    request_rate: int = Field(default=100, ge=1)
    """HTTP requests a second, from all clients together."""
    webrtc: bool | None = None
    """Offer WebRTC, which listens on every network interface. By default, not on loopback."""
    stun_servers: tuple[Annotated[str, Field(pattern=r"^stun:\S+$")], ...] = ()
    """For WebRTC across a NAT, such as stun:stun.example:3478."""


def read_settings() -> GatewaySettings:
    variables = from_environment()
    check_names([variables], installed().sections)
    return validate(GatewaySettings, under(SECTION, variables))
