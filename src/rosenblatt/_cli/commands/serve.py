"""`rosenblatt serve`"""

import contextlib
import gc
import ipaddress
from typing import Annotated

import typer

from ..._base.errors import InputError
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
        float,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="With --learn: answer before saving, and save this often.",
        ),
    ] = 0.0,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let anyone on the network use the model.")
    ] = False,
) -> None:
    """Answer over HTTP, and with --learn take corrections there too."""
    from ..._deploy.server.start import asgi_app, run

    with contextlib.closing(asgi_app(model, learn=learn, save_every=save_every)) as app:
        if not (app.token or no_token or _is_loopback(host)):
            raise InputError(
                f"Anyone who reaches {host or 'this machine'} could use the model. Set "
                "ROSENBLATT_TOKEN to a secret, or add --no-token."
            )
        gc.set_threshold(10_000)  # the start is over, and a replaced model must not linger
        run(app, host, port, note)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
