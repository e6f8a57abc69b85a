"""Routes that are typed with msgspec: answering them, and describing them in OpenAPI."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.routing import Route

from stowline.core.errors import Conflict, InputError, StorageError
from stowline.service.live.messages import ConflictAnswer
from stowline.service.messages import RETRY_SOON

log = logging.getLogger("stowline")

T = TypeVar("T")

JSON = "application/json"
SCHEMA_PREFIX = "Yard"  # It keeps these types' names apart from those of the other routes.
REFUSAL = {"$ref": "#/components/schemas/Refusal"}
REFUSALS = {
    "401": "The token is missing or wrong.",
    "422": "The input is wrong.",
    "503": "The service is busy or not warm yet, or its disk failed. Repeat the request.",
}
BODY_REFUSALS = {"400": "The body is no JSON.", "413": "The body is too large."}


@dataclass(frozen=True)
class Operation:
    """A route. Its handler's docstring describes it."""

    method: str
    path: str
    handler: Callable[[Request], Awaitable[Response]]
    answer: Any  # This is the answer's type, or the media type of one that is no JSON.
    body: Any = None
    may_conflict: bool = False

    async def respond(self, request: Request) -> Response:
        """Return the handler's response, or the refusal that its error stands for."""
        try:
            return await self.handler(request)
        except Conflict as conflict:
            refusal = ConflictAnswer(detail=str(conflict), event_id=conflict.event_id)
            return json_response(refusal, 409)
        except StorageError as error:
            log.error("%s", error)
            raise HTTPException(503, str(error), RETRY_SOON) from None


def json_response(answer: Any, status: int = 200) -> Response:
    """Return a response that holds the answer as JSON."""
    return Response(msgspec.json.encode(answer), status, media_type=JSON)


def decode(body: bytes, form: type[T]) -> T:
    """Return a request's body as this type, or refuse the request."""
    try:
        return msgspec.json.decode(body, type=form)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        require_json(body)
        raise InputError(str(error)) from None


def require_json(body: bytes) -> None:
    """Refuse the current request with 400 if its body is no JSON at all."""
    try:
        body.decode()
        msgspec.json.decode(body, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise HTTPException(400, f"the body is no JSON: {error}") from None


def add_operations(app: FastAPI, operations: Sequence[Operation]) -> None:
    """Add routes to an application and to its description."""
    # Routes are tried in order, so these go first.
    app.router.routes[:0] = [
        Route(operation.path, operation.respond, methods=[operation.method])
        for operation in operations
    ]
    describe_others = app.openapi

    def describe() -> dict[str, Any]:
        description = describe_others()
        _add_descriptions(description, operations)
        return description

    app.openapi = describe  # type: ignore[method-assign]


def _add_descriptions(description: dict[str, Any], operations: Sequence[Operation]) -> None:
    types: list[Any] = [ConflictAnswer]
    types += [operation.body for operation in operations if operation.body]
    types += [each.answer for each in operations if not isinstance(each.answer, str)]
    template = f"#/components/schemas/{SCHEMA_PREFIX}{{name}}"
    references, components = msgspec.json.schema_components(types, ref_template=template)
    schemas = dict(zip(types, references, strict=True))
    for name, component in components.items():
        description["components"]["schemas"][SCHEMA_PREFIX + name] = component
    for operation in operations:
        methods = description["paths"].setdefault(operation.path, {})
        methods[operation.method.lower()] = _describe(operation, schemas)


def _describe(operation: Operation, schemas: dict[Any, Any]) -> dict[str, Any]:
    def response(text: str, schema: Any, media_type: str = JSON) -> dict[str, Any]:
        return {"description": text, "content": {media_type: {"schema": schema}}}

    if isinstance(operation.answer, str):
        responses = {"200": response("Success", {"type": "string"}, operation.answer)}
    else:
        responses = {"200": response("Success", schemas[operation.answer])}
    refusals = REFUSALS | BODY_REFUSALS if operation.body else REFUSALS
    responses |= {status: response(text, REFUSAL) for status, text in refusals.items()}
    if operation.may_conflict:
        responses["409"] = response("An event is impossible.", schemas[ConflictAnswer])
    described = {
        "operationId": f"{SCHEMA_PREFIX.lower()}_{operation.handler.__name__}",
        "description": inspect.getdoc(operation.handler),
        "responses": dict(sorted(responses.items())),
    }
    if operation.body:
        content = {JSON: {"schema": schemas[operation.body]}}
        return described | {"requestBody": {"required": True, "content": content}}
    return described
