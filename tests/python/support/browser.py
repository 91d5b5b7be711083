"""Headless Chromium for local files, driven through a pair of pipes. It reaches no network."""

import base64
import fcntl
import itertools
import json
import os
import subprocess

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which cannot be had as root or in most containers
    "--no-zygote",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-breakpad",
    "--hide-scrollbars",
]


class Browser:
    """One tab. `events` holds what has happened since the page was opened."""

    def __init__(self, program, folder):
        (theirs_in, commands), (replies, theirs_out) = os.pipe(), os.pipe()

        def place_pipes():
            # Chromium reads descriptor 3 and writes 4, which may be these two the other way round.
            copies = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (theirs_in, theirs_out)]
            for place, copy in enumerate(copies, 3):
                os.dup2(copy, place)

        no_bus = dict.fromkeys(["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"], "disabled:")
        self._process = subprocess.Popen(
            [program, *FLAGS, f"--user-data-dir={folder}", "about:blank"],
            env={"PATH": os.environ["PATH"], "HOME": str(folder), **no_bus},
            preexec_fn=place_pipes,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(theirs_in)
        os.close(theirs_out)
        self._commands, self._replies = os.fdopen(commands, "wb"), os.fdopen(replies, "rb")
        self._unread, self._numbers, self._session, self.events = b"", itertools.count(1), {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ["Page", "Network", "Log"]:
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._commands.close()  # which makes it quit
        try:
            self._process.wait(30)
        finally:
            self._process.kill()
            self._replies.close()

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._replies.read1(1 << 20)
            assert chunk, "Chromium has quit"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": next(self._numbers), "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(request).encode() + b"\0")
        self._commands.flush()
        while (reply := self._receive()).get("id") != request["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1200, height=800, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[preference])
        self.events.clear()
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def point_at(self, element):
        """Moves the pointer to the middle of the element that a script gives."""
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def press_tab(self):
        for kind in ["keyDown", "keyUp"]:
            self.call("Input.dispatchKeyEvent", type=kind, key="Tab", windowsVirtualKeyCode=9)

    def screenshot(self):
        """The window, as PNG."""
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
