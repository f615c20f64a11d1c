"""Run a command that serves a page, and read the page's pixels."""

import io
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from support.common import BIN

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# Chromium's flags: no traffic of its own, and WebGL in software.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
]
CANVAS_AREA = {"x": 0, "y": 0, "width": 550, "height": 500}  # the part of the window left of the side panel


@contextmanager
def serving(*arguments):
    """Run `pcn_ros` and yield its page's address. Then press Ctrl-C, after which no process may be left."""
    command = [BIN / "pcn_ros", *map(str, arguments), "--no-browser"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    try:
        yield _read_url(process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate(timeout=60)
        assert process.returncode == 0, output
        assert "Traceback" not in output
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def canvas_rgb(page):
    """(3, H, W): the red, green and blue of the 3D view."""
    screenshot = Image.open(io.BytesIO(page.screenshot(clip=CANVAS_AREA)))
    return np.array(screenshot.convert("RGB"), int).transpose(2, 0, 1)


def _read_url(lines):
    for line in lines:
        match = re.search(r"http://127\.0\.0\.1:\d+", line)
        if match:
            return match[0]
    raise AssertionError("the command ended without printing an address")
