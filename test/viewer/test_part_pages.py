"""`pcn_ros suction --view` and `pcn_ros annotate`, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import canvas, serving
from support.common import run_cli, wait_until
from support.parts import block, saved
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pcn_ros import PcnError
from pcn_ros.geometry import face_normals
from pcn_ros.io.labels import FaceLabels
from pcn_ros.suction.annotation import Annotation

SLAB = block(80, 60, 12)
MIDDLE = (450, 235)  # of the window, where the slab's top face is


def cyan_pixels(page):
    red, green, blue = canvas(page)
    return ((green > red + 60) & (blue > red + 60)).sum()


def white_pixels(page):
    """Right of the notices."""
    return (canvas(page)[:, :, 320:].min(axis=0) > 190).sum()


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option).click()


def test_the_view_shows_each_part_s_faces_and_grasps_and_names_stay_text(page, tmp_path):
    parts = saved(SLAB, tmp_path / "<b>slab & co.stl"), saved(block(12, 6, 6), tmp_path / "pin.stl")
    with serving("suction", *parts, "--view") as url:
        page.goto(url)
        expect(page.get_by_text("<b>slab & co.stl", exact=True)).to_be_visible(timeout=90_000)
        wait_until(lambda: cyan_pixels(page) > 5000, "cyan faces")
        shown = white_pixels(page)
        assert shown > 100
        page.get_by_role("checkbox", name="Grasps").uncheck()
        wait_until(lambda: white_pixels(page) < shown / 10, "the arrows to be hidden")
        choose(page, "Part", "pin.stl")
        expect(page.get_by_text("seals nowhere")).to_be_visible()
        wait_until(lambda: cyan_pixels(page) == 0, "a red part")

        with pytest.raises(InvalidStatus, match="403"):
            connect(url.replace("http", "ws"), origin="https://elsewhere.example", proxy=None)


def test_clicks_undo_a_closed_tab_and_reopening(page, tmp_path):
    part, path = saved(SLAB, tmp_path / "slab.stl"), tmp_path / "labels/slab.stl.labels.npz"

    def edited():
        labels = FaceLabels.load(path)
        return np.flatnonzero(labels.good != labels.computed)

    with serving("annotate", part, "-o", tmp_path / "labels") as url:
        page.goto(url)
        wait_until(lambda: cyan_pixels(page) > 5000, "the computed labels")
        before, labels = cyan_pixels(page), FaceLabels.load(path)
        on_top = face_normals(labels.vertices[labels.faces])[0][:, 2] > 0.99

        page.mouse.click(*MIDDLE)
        wait_until(lambda: len(edited()), "the region to be saved")
        assert np.array_equal(edited(), np.flatnonzero(on_top & labels.computed))
        wait_until(lambda: cyan_pixels(page) < before / 4, "the top to turn red")
        page.get_by_role("button", name="Undo").click()
        wait_until(lambda: not len(edited()), "the undo to be saved")

        choose(page, "Click", "Face")
        page.mouse.click(*MIDDLE)
        expect(page.get_by_text("Faces edited: 1.")).to_be_visible()
        path.unlink()
        page.get_by_role("button", name="Save").click()
        wait_until(path.exists, "Save to write the file")
        page.goto("about:blank")
        (face,) = edited()
        assert on_top[face]

    for name in (part, path):
        with serving("annotate", name, "-o", tmp_path / "labels") as url:
            page.goto(url)
            expect(page.get_by_text("Faces edited: 1.")).to_be_visible(timeout=90_000)
            page.goto("about:blank")

    saved(block(80, 60, 13), part)
    done = run_cli("annotate", part, "-o", tmp_path / "labels", "--no-browser")
    assert (done.returncode, "is for another file" in done.stderr, list(edited())) == (1, True, [face])


@pytest.fixture
def label_file(tmp_path):
    from support.parts import arrays

    vertices, faces = arrays(SLAB.refine(20))
    good = np.ones(len(faces), bool)
    FaceLabels(vertices / 1000, faces, good, good, "a test", 0.01, "slab", "").save(tmp_path / "a.labels.npz")
    return tmp_path / "a.labels.npz"


def test_a_spot_stays_on_its_side_and_a_reset_can_be_undone(label_file):
    annotation = Annotation(label_file)
    annotation.mark(annotation.spot(*annotation.pick(np.array([0.038, 0, 1]), np.array([0, 0, -1]))), False)
    labels = FaceLabels.load(label_file)
    corners = labels.vertices[labels.faces[~labels.good]]
    assert len(corners) > 4
    assert corners[..., 2] == pytest.approx(0.006)
    annotation.reset()
    assert FaceLabels.load(label_file).good.all()
    annotation.undo()
    assert np.array_equal(FaceLabels.load(label_file).good, labels.good)


def test_two_editors_never_overwrite_each_other(label_file):
    first, second = Annotation(label_file), Annotation(label_file)
    first.mark(np.array([1]), False)
    with pytest.raises(PcnError, match="changed by another program"):
        second.mark(np.array([2]), False)
    assert (first.unsaved, second.unsaved) == (False, True)
    assert [list(np.flatnonzero(~FaceLabels.load(each).good)) for each in (label_file, second.rescue())] == [[1], [2]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "label format 2"), ({"good": [True]}, "`good` must be"), ({"cup_diameter": 0}, "cup_diameter")],
)
def test_a_damaged_or_newer_label_file_is_refused(label_file, change, cause):
    np.savez(label_file, **{**np.load(label_file), **change})
    with pytest.raises(PcnError, match=cause):
        FaceLabels.load(label_file)
    label_file.write_bytes(label_file.read_bytes()[:-200])
    with pytest.raises(PcnError, match="cut short"):
        FaceLabels.load(label_file)
