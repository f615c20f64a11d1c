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
from playwright.sync_api import expect, sync_playwright
from support import BIN, run_cli, wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
]


@contextmanager
def demo(*arguments):
    """Yield the page's address; then press Ctrl-C, after which no process may be left."""
    command = [BIN / "pcn_ros", "demo", "--no-browser", "--points", "512", *arguments]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        yield next(found[0] for line in process.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=60)
        assert process.returncode == 0, errors
        assert "Traceback" not in errors
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 900, "height": 500})
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def car_coloured_pixels(page):
    shot = page.screenshot(clip={"x": 0, "y": 0, "width": 550, "height": 500})
    red, _, blue = np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int).transpose(2, 0, 1)
    return ((blue > 150) & (blue > red + 100)).sum()


def test_the_page_draws_completed_cars_and_says_that_they_are_simulated(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with demo() as url:
        page.goto(url)
        expect(page.get_by_text("Simulated street")).to_be_visible(timeout=90_000)
        expect(page.get_by_text(re.compile(r"Scan \d+: [1-9]\d* objects"))).to_be_visible(timeout=90_000)
        page.get_by_role("checkbox", name="Pause").check()
        wait_until(lambda: car_coloured_pixels(page) > 500, "cars on the canvas")
        for layer in ("Generated", "Boxes"):
            page.get_by_role("checkbox", name=layer).uncheck()
        wait_until(lambda: car_coloured_pixels(page) == 0, "the cars to be hidden")
    assert [each for each in requests if each.startswith("http") and not each.startswith(url)] == []


def test_a_recording_s_name_stays_text(page, kitti):
    source = kitti.rename(kitti.with_name(f'<b>{kitti.name} "#1"'))
    with demo(source) as url:
        page.goto(url)
        expect(page.get_by_text(f"Recording: {source}")).to_be_visible(timeout=90_000)
        expect(page.get_by_text(re.compile(r"[1-9]\d* objects"))).to_be_visible(timeout=90_000)
        expect(page.get_by_text("Simulated")).to_have_count(0)


@pytest.mark.parametrize("arguments", [["no/such/drive"], ["--model", "no/such/model"]])
def test_a_demo_that_cannot_run_ends_and_says_why(arguments):
    done = run_cli("demo", "--no-browser", *arguments)
    assert done.returncode == 1
    assert "no/such/" in done.stderr
    assert "Traceback" not in done.stderr
