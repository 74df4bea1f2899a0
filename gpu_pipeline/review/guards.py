"""Keeping other web sites, open in the same browser, away from the page."""

import re

from flask import Response, abort, request

# Any port, since an SSH tunnel may change it.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refuse_foreign_requests() -> None:
    host = request.headers.get("Host", "")
    if not LOOPBACK_HOST.fullmatch(host):  # a site can point its own name at 127.0.0.1
        abort(403, "This page answers only to 127.0.0.1 and localhost.")
    is_foreign = request.headers.get("Origin", f"http://{host}") != f"http://{host}"
    # Browsers send no Origin for pictures and video. A link to the page itself is welcome.
    is_embedded = request.path != "/" and request.headers.get("Sec-Fetch-Site", "none") not in (
        "none",
        "same-origin",
    )
    if is_foreign or is_embedded:
        abort(403, "Requests from other sites are refused.")


def add_protective_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
