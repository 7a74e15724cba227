"""`rosenblatt serve`"""

import contextlib
import gc
from typing import Annotated

import typer

from ..flags import ModelPath, with_flags
from ..writing.output import note

LOOPBACK = "127.0.0.1"


@with_flags
def serve(
    model: ModelPath,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    learn: Annotated[
        bool, typer.Option("--learn", help="Learn from /learn. It needs ROSENBLATT_TOKEN.")
    ] = False,
    save_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="With --learn: how often to save.")
    ] = 10.0,
) -> None:
    """Answer over HTTP, and with --learn take corrections there too."""
    from ..._deploy.server.start import asgi_app, run

    with contextlib.closing(asgi_app(model, learn=learn, save_every=save_every)) as app:
        if not app.token and host not in (LOOPBACK, "localhost", "::1"):
            note("Warning: anyone who reaches the port can use the model. Set ROSENBLATT_TOKEN.")
        gc.set_threshold(10_000)  # the start is over, and a replaced model must not linger
        run(app, host, port, note)
