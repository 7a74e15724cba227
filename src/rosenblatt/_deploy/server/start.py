"""Making the application, and running it on a port."""

import os
import signal
import socket
from typing import TYPE_CHECKING

from ..._base.errors import InputError
from ..._base.text import Notify, Option

if TYPE_CHECKING:
    from .app import Application

TOKEN_VARIABLE = "ROSENBLATT_TOKEN"
_NEEDS_EXTRA = "Serving needs the extra `serve`. In a clone: pip install '.[serve]'"


def asgi_app(
    path: str | os.PathLike[str],
    *,
    learn: bool = False,
    token: str | None = None,
    save_every: float = 0.0,
) -> "Application":
    """The application that `rosenblatt serve` runs, for an ASGI server of your own.

    Parameters
    ----------
    path : str or path
        The model file. It is read again whenever it is replaced, unless the model learns.
    learn : bool
        Take labelled records at /learn, and save the model back to `path`.
    token : str, optional
        The bearer token that clients must send. The default is the variable ROSENBLATT_TOKEN.
    save_every : float
        By default a row is saved before it is acknowledged. For more speed, give the seconds
        within which it is saved.

    Returns
    -------
    Starlette
        If you mount it in another application, call its `close()` when that shuts down.

    Examples
    --------
    >>> from rosenblatt import Perceptron, asgi_app, datasets, save
    >>> save(Perceptron().fit(*datasets.textbook()), "book.model")
    >>> app = asgi_app("book.model")
    >>> app.close()
    """
    token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip() or None
    if learn and not token:
        raise InputError(f"A server that learns needs a token. Set {TOKEN_VARIABLE} to a secret.")
    if token and not (token.isascii() and token.isprintable()):
        raise InputError("The token must be printable ASCII, as it is sent in a header.")
    if not 0 <= save_every <= 86_400:
        raise InputError(f"{Option('save_every')} must be from 0 to 86,400 seconds.", "save_every")
    try:
        from .app import Application

        return Application(os.fspath(path), learn, token, save_every)
    except ModuleNotFoundError as error:
        raise ImportError(_NEEDS_EXTRA) from error


def run(app: "Application", host: str, port: int, notify: Notify) -> None:
    """Serve until a signal comes. Requests that are under way get their answers first."""
    try:
        import uvicorn

        from .protocol import Protocol
    except ModuleNotFoundError as error:
        raise ImportError(_NEEDS_EXTRA) from error

    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    config = uvicorn.Config(
        app,
        http=Protocol,
        ws="none",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        log_level="warning",
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
    with socket.create_server((host, port), family=family, backlog=config.backlog) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"[{host}]" if is_ipv6 else host
        notify(f"Serving on http://{address}:{listener.getsockname()[1]}. Ctrl-C stops it.")
        server.run([listener])
