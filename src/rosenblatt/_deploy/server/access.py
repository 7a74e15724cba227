"""Who may use the model: a client with the token, and never a page of another site."""

import hmac
import re
from collections.abc import Mapping

from starlette.exceptions import HTTPException

# A host that is an IP address, a name without dots, or under a reserved domain, with any port. No
# site can own one of those. Any other name may be that of a site which points it at this server.
_NO_SITE = re.compile(
    rb"([0-9.]+|\[[0-9a-f:.]+\]|[\w-]*|.+\.(localhost|internal|local))(:[0-9]+)?", re.IGNORECASE
)


def require_access(raw_headers: list[tuple[bytes, bytes]], token: str | None) -> None:
    """Raise 401 or 403, unless a request with these headers may use the model."""
    headers = dict(raw_headers)  # ASGI's names are in lower case
    host = headers.get(b"host", b"")
    if _is_from_another_site(headers, host):
        raise HTTPException(403, "A page of another site may not use this server.")
    if token:
        scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
        is_right = hmac.compare_digest(offered.strip(), token.encode())
        if scheme.lower() != b"bearer" or not is_right:
            message = "Send the server's token, as the header Authorization: Bearer TOKEN."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    elif not _NO_SITE.fullmatch(host):
        raise HTTPException(
            403, "Under a domain name, the server needs a token. Set ROSENBLATT_TOKEN."
        )


def _is_from_another_site(headers: Mapping[bytes, bytes], host: bytes) -> bool:
    """Whether a browser says that a page of another site sent it. A page cannot change that."""
    if relation := headers.get(b"sec-fetch-site"):
        return relation not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2].lower() != host.lower()
