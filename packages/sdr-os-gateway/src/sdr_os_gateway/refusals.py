"""How the gateway says no: always a cause and a fix, as the command line does."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from sdr_os.api import InputError
from sdr_os.errors import SdrError
from sdr_os_gateway.wire import Outgoing, Text, most_bytes

NAME_RULE = (
    "Use up to 60 letters, digits, spaces, dots and dashes. Begin and end with a letter or a digit."
)


class Problem(Outgoing):
    cause: Text
    fix: Text = ""


class RefusedError(InputError):
    """Bad input that has an HTTP status of its own."""

    def __init__(self, status: HTTPStatus, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.status = status


def invalid(errors: Sequence[Mapping[str, Any]]) -> InputError:
    """The first of pydantic's complaints. It never quotes the value, which may be anything."""
    if errors[0]["type"] == "json_invalid":
        return InputError("the message is not valid JSON.", f"{errors[0]['ctx']['error'][:200]}.")
    place = ".".join(str(part) for part in errors[0]["loc"] if part != "body")[:80]
    fix = f"{errors[0]['msg'][:200]}."
    if errors[0]["type"] == "string_pattern_mismatch":
        fix = NAME_RULE if place == "name" else "It holds a character that cannot be there."
    return InputError(f"{place or 'the message'} is not valid.", fix)


def too_large(path: str) -> RefusedError:
    cause = f"the body is over {most_bytes(path)} bytes."
    return RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause, "Send less.")


def to_response(error: SdrError) -> JSONResponse:
    status = error.status if isinstance(error, RefusedError) else HTTPStatus.UNPROCESSABLE_ENTITY
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(Problem(cause=error.cause, fix=error.fix).model_dump(), status, headers)


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(SdrError)
    async def refused(_: Request, error: SdrError) -> JSONResponse:
        return to_response(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            fix = "Add the header Content-Type: application/json."
            return to_response(InputError("the body was not sent as JSON.", fix))
        return to_response(invalid(error.errors()))

    @app.exception_handler(FileNotFoundError)
    async def vanished(_: Request, error: FileNotFoundError) -> JSONResponse:
        cause = f"{error.filename} is no longer there."
        return to_response(RefusedError(HTTPStatus.NOT_FOUND, cause, "Was its folder moved?"))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return to_response(too_large(request.url.path))
        problem = Problem(cause=f"{error.detail}.")
        return JSONResponse(problem.model_dump(), error.status_code, error.headers)
