"""What all bodies and messages have in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from sdr_os.api import Section
from sdr_os.motions.files import LARGEST
from sdr_os_gateway.uploads.limits import MOST_UPLOAD_BYTES

MOST_BYTES = 16 * 1024

Text = Annotated[str, BeforeValidator(lambda text: str(text).encode(errors="replace").decode())]
"""Text that may quote a file's name, which need not be valid Unicode."""


def most_bytes(path: str) -> int:
    """How large the body of a request to `path` may be."""
    return {"/api/uploads": MOST_UPLOAD_BYTES, "/api/motions": LARGEST}.get(path, MOST_BYTES)


class Incoming(Section):
    """From a client: no unknown fields, no NaN and no infinity."""

    # FastAPI silences a false warning about a body's alias, but only while it adds the route.
    model_config = ConfigDict(defer_build=False)


class Outgoing(BaseModel):
    """To a client, which always gets every field."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )
