"""The console in headless Chromium, driven by what a user sees: roles, labels and text."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 30_000
OTHER_NAME = "other.test"  # It leads to this machine too, but is in no certificate.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--host-resolver-rules=MAP {OTHER_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=TIMEOUT_MS)


def trust(home, ca_file):
    """As a user does. Chromium then checks certificates as it would any site's."""
    assert shutil.which("certutil"), "certutil is not on PATH; run scripts/setup console"
    store = home / ".pki/nssdb"
    store.mkdir(parents=True)
    command = ["certutil", "-d", f"sql:{store}", "-A", "-t", "C,,", "-n", "hippos", "-i", ca_file]
    subprocess.run(command, check=True)


@contextmanager
def running_chromium(home):
    # The whole browser would also draw its own window for each test.
    program = shutil.which("chromium-headless-shell")
    assert program, "chromium-headless-shell is not on PATH; run scripts/setup console"
    with sync_playwright() as playwright:
        # Chromium cannot start its sandbox as root.
        options = {"args": CHROMIUM_FLAGS, "chromium_sandbox": os.geteuid() != 0}
        options["env"] = os.environ | {"HOME": str(home)}
        with playwright.chromium.launch(executable_path=program, **options) as browser:
            yield browser


def console_settings():
    """Nodes serve the embedded console, or the files in HH_CONSOLE_DIR."""
    folder = os.environ.get("HH_CONSOLE_DIR")
    return f'console-dir = "{folder}"\n' if folder else ""


def address(*segments):
    return "#/" + "/".join(quote(segment, safe="") for segment in segments)


class Console:
    """One tab. It notes whatever the console must never do, for check() to report."""

    def __init__(self, context, origin):
        self.origin = origin
        self.page = context.new_page()
        self.page.set_default_timeout(TIMEOUT_MS)
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")
        self.toasts = self.page.locator("#toasts")
        self.urls = []
        self.faults = []
        self.expected_statuses = set()
        self.page.on("request", lambda request: self.urls.append(request.url))
        self.page.on("console", self._on_message)
        self.page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))

    def _on_message(self, message):
        # Chromium logs each failed request, and each violation of the content security policy.
        failed = re.match(r"Failed to load resource: .* status of (\d+)", message.text)
        if message.type == "error" and not (failed and int(failed[1]) in self.expected_statuses):
            self.faults.append(f"{message.text} at {message.location['url']}")

    def check(self):
        outside = [url for url in self.urls if not url.startswith(f"{self.origin}/")]
        assert not self.faults + outside, self.faults + outside

    def open(self, fragment=""):
        self.page.goto(f"{self.origin}/{fragment}")
        self.settle()

    def go(self, *segments):
        self.open(address(*segments))

    def settle(self):
        # The router hears of a new address in a task of its own, so let that run first.
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        expect(self.page.locator("main:not([aria-busy]) h1")).to_be_visible()

    def submit_token(self, token):
        self.page.get_by_label("Token").fill(token)
        self.page.keyboard.press("Enter")

    def sign_in(self, user, *segments):
        self.go(*segments)
        self.submit_token(user.token)
        expect(self.button("Sign out")).to_be_visible()
        self.settle()
        return self

    def heading(self):
        return self.page.get_by_role("heading", level=1)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def follow(self, name):
        self.link(name).first.click()
        self.settle()

    def search(self, words):
        self.page.get_by_role("searchbox").fill(words)
        self.page.keyboard.press("Enter")
        self.settle()

    def fill(self, fields):
        for label, value in fields.items():
            control = self.page.get_by_label(label, exact=True).last
            if isinstance(value, bool):
                control.set_checked(value)
            elif control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(label=value)
            else:
                control.fill(value)

    def ask(self, opener, fields=None):
        """Opens a dialog, fills it in and submits it."""
        self.button(opener).click()
        self.fill(fields or {})
        self.dialog.locator("[type=submit]").click()

    def change(self, opener, fields=None):
        """Like ask(), and waits until the change is made and shown."""
        self.ask(opener, fields)
        expect(self.dialog).to_have_count(0)
        self.settle()

    def refusal(self, opener, fields=None):
        """Like ask(), for a change that is refused. Gives what the dialog says, and closes it."""
        self.ask(opener, fields)
        alert = self.dialog.get_by_role("alert")
        expect(alert).not_to_be_empty()
        text = alert.text_content()
        self.picture("refusal")
        self.button("Cancel").click()
        return text

    def picture(self, name):
        """Saves the window, if HH_SCREENSHOTS names a folder."""
        if folder := os.environ.get("HH_SCREENSHOTS"):
            test = re.search(r"::test_(\w+)", os.environ["PYTEST_CURRENT_TEST"])[1]
            self.page.screenshot(path=Path(folder, f"{test}-{name}.png"))

    def take_secret(self):
        secret = self.dialog.get_by_label("Token", exact=True).input_value()
        self.button("Done").click()
        expect(self.page.locator("dialog")).to_have_count(0)
        return secret

    def upload(self, name, content, fields=None):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.get_by_label("File", exact=True).set_input_files(file)
        self.fill(fields or {})
        self.button("Upload").click()
        return self.page.get_by_role("region", name="Progress")

    def choose_files(self, label, contents):
        files = [{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in contents.items()]
        self.dialog.get_by_label(label, exact=True).set_input_files(files)

    def rows(self, label):
        """The texts of a table's cells."""
        table = self.page.get_by_role("table", name=label, exact=True)
        return table.evaluate("""table => [...table.tBodies[0].rows].map(
            row => [...row.cells].map(cell => cell.textContent))""")

    def places(self):
        navigation = self.page.get_by_role("navigation", name="Main")
        return navigation.get_by_role("link").all_text_contents()

    def tab_to(self, control):
        """Presses Tab until the control has the focus, which must then be marked."""
        expect(control).to_be_attached()
        for _ in range(60):
            if control.evaluate("control => control === document.activeElement"):
                assert control.evaluate("c => getComputedStyle(c).outlineStyle") != "none"
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")
