"""`pcn_ros suction --view` and `pcn_ros annotate`, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import canvas_rgb, serving
from support.common import run_cli, wait_until
from support.parts import block, saved
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pcn_ros.geometry import face_normals
from pcn_ros.io.labels import FaceLabels

SLAB = block(80, 60, 12)
TOP_FACE_PIXEL = (450, 235)  # where the window shows the slab's top face
NOTIFICATIONS_WIDTH = 320  # pixels at the left, where viser shows white notifications
LOAD_TIMEOUT_MS = 90_000


def cyan_pixels(page):
    red, green, blue = canvas_rgb(page)
    return ((green > red + 60) & (blue > red + 60)).sum()


def white_pixels(page):
    darkest_channel = canvas_rgb(page)[:, :, NOTIFICATIONS_WIDTH:].min(axis=0)
    return (darkest_channel > 190).sum()


def choose_option(page, dropdown, option):
    page.get_by_label(dropdown, exact=True).first.click()
    page.get_by_role("option", name=option).click()


def edited_faces(label_file):
    labels = FaceLabels.load(label_file)
    return np.flatnonzero(labels.good != labels.computed)


def test_the_view_shows_the_faces_and_grasps_of_each_part_and_escapes_its_name(page, tmp_path):
    slab = saved(SLAB, tmp_path / "<b>slab & co.stl")
    pin = saved(block(12, 6, 6), tmp_path / "pin.stl")
    with serving("suction", slab, pin, "--view") as url:
        page.goto(url)
        expect(page.get_by_text("<b>slab & co.stl", exact=True)).to_be_visible(timeout=LOAD_TIMEOUT_MS)
        wait_until(lambda: cyan_pixels(page) > 5000, "cyan faces")
        arrow_pixels = white_pixels(page)
        assert arrow_pixels > 100

        page.get_by_role("checkbox", name="Grasps").uncheck()
        wait_until(lambda: white_pixels(page) < arrow_pixels / 10, "the arrows to be hidden")

        choose_option(page, "Part", "pin.stl")
        expect(page.get_by_text("seals nowhere")).to_be_visible()
        wait_until(lambda: cyan_pixels(page) == 0, "a red part")

        with pytest.raises(InvalidStatus, match="403"):
            connect(url.replace("http", "ws"), origin="https://elsewhere.example", proxy=None)


def test_clicks_and_undo_are_saved_at_once_and_the_labels_can_be_reopened(page, tmp_path):
    part_file = saved(SLAB, tmp_path / "slab.stl")
    label_folder = tmp_path / "labels"
    label_file = label_folder / "slab.stl.labels.npz"

    with serving("annotate", part_file, "-o", label_folder) as url:
        page.goto(url)
        wait_until(lambda: cyan_pixels(page) > 5000, "the computed labels")
        cyan_at_start = cyan_pixels(page)
        labels = FaceLabels.load(label_file)
        normals = face_normals(labels.vertices[labels.faces])[0]
        on_top = normals[:, 2] > 0.99

        page.mouse.click(*TOP_FACE_PIXEL)
        wait_until(lambda: len(edited_faces(label_file)), "the region to be saved")
        assert np.array_equal(edited_faces(label_file), np.flatnonzero(on_top & labels.computed))
        wait_until(lambda: cyan_pixels(page) < cyan_at_start / 4, "the top to turn red")
        page.get_by_role("button", name="Undo").click()
        wait_until(lambda: not len(edited_faces(label_file)), "the undo to be saved")

        choose_option(page, "Click", "Face")
        page.mouse.click(*TOP_FACE_PIXEL)
        expect(page.get_by_text("Faces edited: 1.")).to_be_visible()
        label_file.unlink()
        page.get_by_role("button", name="Save").click()
        wait_until(label_file.exists, "Save to write the file")
        page.goto("about:blank")
        (clicked_face,) = edited_faces(label_file)
        assert on_top[clicked_face]

    for reopened in (part_file, label_file):
        with serving("annotate", reopened, "-o", label_folder) as url:
            page.goto(url)
            expect(page.get_by_text("Faces edited: 1.")).to_be_visible(timeout=LOAD_TIMEOUT_MS)
            page.goto("about:blank")

    # A different part under the same name must not take over those labels.
    saved(block(80, 60, 13), part_file)
    refusal = run_cli("annotate", part_file, "-o", label_folder, "--no-browser")
    assert refusal.returncode == 1
    assert "is for another file" in refusal.stderr
    assert list(edited_faces(label_file)) == [clicked_face]
