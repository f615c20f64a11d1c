import re

import pytest
from playwright.sync_api import expect
from support.browser import canvas_rgb, serving
from support.common import run_cli, wait_until


def running_demo(*arguments):
    return serving("demo", "--points", 512, *arguments)


def car_coloured_pixels(page):
    """How many pixels of the canvas are blue, as cars are."""
    red, _, blue = canvas_rgb(page)
    return ((blue > 150) & (blue > red + 100)).sum()


def test_the_page_draws_completed_cars_and_says_that_they_are_simulated(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with running_demo() as url:
        page.goto(url)
        expect(page.get_by_text("Simulated street")).to_be_visible(timeout=90_000)
        expect(page.get_by_text(re.compile(r"Scan \d+: [1-9]\d* objects"))).to_be_visible(timeout=90_000)
        page.get_by_role("checkbox", name="Pause").check()
        wait_until(lambda: car_coloured_pixels(page) > 500, "cars on the canvas")
        for layer in ("Generated", "Boxes"):
            page.get_by_role("checkbox", name=layer).uncheck()
        wait_until(lambda: car_coloured_pixels(page) == 0, "the cars to be hidden")
    external_requests = [request for request in requests if request.startswith("http") and not request.startswith(url)]
    assert external_requests == []


def test_a_recording_name_is_not_parsed_as_html_or_yaml(page, kitti):
    source = kitti.rename(kitti.with_name(f'<b>{kitti.name} "#1"'))
    with running_demo(source) as url:
        page.goto(url)
        expect(page.get_by_text(f"Recording: {source}")).to_be_visible(timeout=90_000)
        expect(page.get_by_text(re.compile(r"[1-9]\d* objects"))).to_be_visible(timeout=90_000)
        expect(page.get_by_text("Simulated")).to_have_count(0)


@pytest.mark.parametrize("arguments", [["no/such/drive"], ["--model", "no/such/model"]])
def test_a_demo_that_cannot_run_ends_and_says_why(arguments):
    process = run_cli("demo", "--no-browser", *arguments)
    assert process.returncode == 1
    assert "no/such/" in process.stderr
    assert "Traceback" not in process.stderr
