"""Debian's Chromium, driven by Playwright."""

from contextlib import contextmanager

import pytest

from tests.services import find_program


@contextmanager
def launch_chromium():
    from playwright.sync_api import sync_playwright

    path = find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


# Playwright keeps an event loop running in this thread, so it must not outlive a module.
@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as browser:
        yield browser


@contextmanager
def open_checked_page(browser, url, **options):
    """Yield the page at `url`. Fail on a script error, a CSP violation or a foreign request."""
    violations = []

    def on_request(request):
        if not request.url.startswith((url, "data:")):
            violations.append(request.url)

    def on_console(message):
        if "Content Security Policy" in message.text or "TypeError: Cannot" in message.text:
            violations.append(message.text)

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: violations.append(error))
        page.on("request", on_request)
        page.on("console", on_console)
        page.goto(url)
        yield page
    assert violations == []
