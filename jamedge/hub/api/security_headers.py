"""The headers that restrict what a browser does with the hub's responses."""

from urllib.parse import urlsplit

from jamedge.hub.settings import Settings


def build_security_headers(settings: Settings) -> dict[str, str]:
    """Return headers that forbid cross-origin resources except map tiles, and all embedding."""
    tiles_origin = ""
    if settings.tiles_url:
        parts = urlsplit(settings.tiles_url)
        tiles_origin = f" {parts.scheme}://{parts.netloc.replace('{s}', '*')}"
    return {
        "Content-Security-Policy": f"default-src 'self'; img-src 'self' data:{tiles_origin}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cross-Origin-Opener-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
