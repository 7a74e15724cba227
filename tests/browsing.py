"""Opening a page in Chromium or Firefox. It must fit, and neither fetch nor complain."""

import contextlib
import itertools
import json
import re
import shutil
import subprocess

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@contextlib.contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        launched.close()


@contextlib.contextmanager
def opened(browser, path, size=(375, 700), link="", **options):
    page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
    address, trouble = path.as_uri(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda own: own.url.startswith((address, "blob:")) or trouble.append(own.url)
    )
    try:
        page.goto(address + link)
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        yield page
    finally:
        page.close()
    assert trouble == []


@contextlib.contextmanager
def firefox(folder):
    """A function that sends a WebDriver BiDi command, and the list of events that have come."""
    from websockets.sync.client import connect

    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    command = [program, "--headless", "--profile", folder, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)
            with connect(next(filter(None, found))[0] + "/session", max_size=None) as socket:
                numbers, events = itertools.count(), []

                def send(method, **params):
                    number = next(numbers)
                    socket.send(json.dumps({"id": number, "method": method, "params": params}))
                    while (answer := json.loads(socket.recv(60))).get("id") != number:
                        events.append(answer)
                    assert answer["type"] == "success", answer
                    return answer["result"]

                send("session.new", capabilities={})
                yield send, events
        finally:
            process.terminate()
