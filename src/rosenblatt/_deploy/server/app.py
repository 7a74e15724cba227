"""The ASGI application and its routes."""

import contextlib
import functools
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from ..._base.errors import InputError
from ..._base.text import quoted
from ..._runtime.answers import NO_EXTRAS, Answer, Extras
from .access import require_access
from .bodies import parsed, read_body
from .description import openapi
from .metrics import Metrics
from .reloading import Keeper, Reloader
from .services import Service

if TYPE_CHECKING:
    from .learning import Saver

Handler = Callable[[Request], Awaitable[Response]]
Answering = Callable[[list[Any]], list[Answer]]
QUICK_BYTES = 2**14  # a larger body is answered on a thread, so that others need not wait
_PAGE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


class Application(Starlette):
    """The routes of one model's server. It is what `asgi_app` returns."""

    def __init__(self, path: str, learn: bool, token: str | None, save_every: float) -> None:
        self.token = token
        self.metrics = Metrics()
        self.saver: Saver | None = None
        if learn:
            from . import learning  # it loads all that training needs

            self.saver = learning.Saver(path, self.metrics, save_every)
        self.keeper: Keeper = self.saver or Reloader(path, self.metrics)
        routes = [
            self._route("POST", "/predict", self._predict),
            self._route("POST", "/learn", self._learn),
            self._route("GET", "/metrics", self._metrics),
            self._route("GET", "/openapi.json", self._openapi),
            self._route("GET", "/health", self._health, is_public=True),
            self._route("GET", "/", _page, is_public=True),
        ]
        handlers: Any = {HTTPException: _refusal}
        super().__init__(routes=routes, exception_handlers=handlers, lifespan=_closing)
        self.router.redirect_slashes = False  # `_refusal` redirects, with the client's own scheme

    def close(self) -> None:
        """Save what has been learnt, and let go of the file."""
        self.keeper.close()

    def _route(self, method: str, path: str, handle: Handler, is_public: bool = False) -> Route:
        """A route that checks access, unless it is public, and counts and times its requests."""

        async def endpoint(request: Request) -> Response:
            started = time.perf_counter()
            status = 500  # unless the request gets an answer or a refusal
            try:
                self.keeper.follow_fork()
                if not is_public:
                    require_access(request.scope["headers"], self.token)
                response = await handle(request)
                status = response.status_code
                return response
            except HTTPException as error:
                status = error.status_code
                raise
            finally:
                self.metrics.requests(path, status).inc()
                self.metrics.latency(path).observe(time.perf_counter() - started)

        return Route(path, endpoint, methods=[method])

    async def _predict(self, request: Request) -> Response:
        extras = _extras_of(request)
        body = await read_body(request)
        service = self.keeper.service  # one model answers the whole request

        def predict(records: list[Any]) -> list[Answer]:
            return service.predict(records, extras)

        if len(body) <= QUICK_BYTES and not self.saver:
            return self._respond(service, predict, body)
        # The event loop never waits for a learning model's lock, or for the copy that explains.
        if len(body) <= QUICK_BYTES and not extras.explain and service.lock.acquire(blocking=False):
            try:
                return self._respond(service, predict, body)
            finally:
                service.lock.release()
        return await run_in_threadpool(self._respond, service, predict, body)

    async def _learn(self, request: Request) -> Response:
        if not self.saver:
            raise HTTPException(404, "This server does not learn. Start it with --learn.")
        body = await read_body(request)
        new_class = request.query_params.get("new_class", "false").lower()
        if new_class not in ("true", "false"):
            raise HTTPException(422, "new_class must be true or false.")
        learn = functools.partial(self.saver.learn, new_class=new_class == "true")
        return await run_in_threadpool(self._respond, self.saver.service, learn, body)

    def _respond(self, service: Service, answer: Answering, body: bytearray) -> Response:
        """Parse a body and `answer` its records."""
        value = parsed(body, service.keeps_spellings)
        is_list = service.is_list(value)
        records = value if is_list else [value]
        try:
            answers = answer(records) if records else []
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        self.metrics.count_predictions(answered["prediction"] for answered in answers)
        return _json_response(answers if is_list else answers[0])

    async def _metrics(self, request: Request) -> Response:
        return Response(self.metrics.text(), media_type=CONTENT_TYPE_LATEST)

    async def _openapi(self, request: Request) -> Response:
        label_key = self.saver.service.label_key if self.saver else None
        root = request.scope.get("root_path", "")
        service = self.keeper.service
        return _json_response(
            await run_in_threadpool(openapi, service, label_key, bool(self.token), root)
        )

    async def _health(self, request: Request) -> Response:
        """Say whether the model and its file are in step.

        Anyone may ask, so what the problem is goes only to the log, and the provenance only to a
        client that may use the model.
        """
        status = "stale" if self.keeper.problem else "ok"
        health: dict[str, Any] = {"status": status, "checksum": self.keeper.checksum}
        with contextlib.suppress(HTTPException):
            require_access(request.scope["headers"], self.token)
            health["provenance"] = self.keeper.provenance.state()
        return _json_response(health)


@contextlib.asynccontextmanager
async def _closing(app: Application) -> AsyncIterator[None]:
    """The application's lifespan: it is closed when its server shuts down."""
    yield
    app.close()


def _extras_of(request: Request) -> Extras:
    """What the query's `top` and `explain` ask to have beside the prediction."""
    if not request.scope["query_string"]:
        return NO_EXTRAS
    query = dict(request.query_params)
    top = query.pop("top", None)
    explain = query.pop("explain", "false").lower()
    if query:
        unknown = quoted(next(iter(query)))
        raise HTTPException(422, f"There is no parameter {unknown}, only top and explain.")
    if top is not None and not (top.isdecimal() and len(top) < 100 and int(top) > 0):
        raise HTTPException(422, "top must be a whole number, from 1.")
    if explain not in ("true", "false", "1", "0"):
        raise HTTPException(422, "explain must be true or false.")
    return Extras(top=int(top or 0), explain=explain in ("true", "1"))


def _json_response(
    value: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    response = Response(json.dumps(value), status, headers, "application/json")
    response.raw_headers.append((b"x-content-type-options", b"nosniff"))
    return response


async def _refusal(request: Request, error: HTTPException) -> Response:
    path = request.url.path
    if error.status_code == 404 and path.endswith(
        tuple(f"{route.path}/" for route in request.app.routes)
    ):
        scheme = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower()
        scheme = scheme if scheme in ("http", "https") else request.url.scheme
        return RedirectResponse(request.url.replace(path=path[:-1], scheme=scheme))
    return _json_response({"error": error.detail}, error.status_code, error.headers)


@functools.cache
def _page_text() -> str:
    """The HTML of the front page. It holds nothing of the model: its script asks for that."""
    here = files(__package__)
    style = (files("rosenblatt._drawing") / "templates" / "page.css").read_text("utf-8")
    page = (here / "page.html").read_text("utf-8").replace("/* page.css */", style)
    return page.replace("/* page.js */", (here / "page.js").read_text("utf-8"))


async def _page(request: Request) -> Response:
    return HTMLResponse(_page_text(), headers={"Content-Security-Policy": _PAGE_POLICY})
