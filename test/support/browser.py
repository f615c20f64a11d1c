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
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
]


@contextmanager
def serving(*arguments):
    """Yield the page's address; then press Ctrl-C, after which no process may be left."""
    command = [BIN / "pcn_ros", *map(str, arguments), "--no-browser"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    try:
        yield next(found[0] for line in process.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        os.killpg(process.pid, signal.SIGINT)
        errors, _ = process.communicate(timeout=60)
        assert process.returncode == 0, errors
        assert "Traceback" not in errors
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def canvas(page):
    """The red, green and blue of the page, left of its panel."""
    shot = page.screenshot(clip={"x": 0, "y": 0, "width": 550, "height": 500})
    return np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int).transpose(2, 0, 1)
