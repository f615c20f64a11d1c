import numpy as np
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support.browser import CHROMIUM, CHROMIUM_FLAGS
from support.common import ROOT, run_cli
from support.shapes import write_meshes

from pcn_ros import Completer
from pcn_ros.ros import dds
from pcn_ros.simulate.street import demo_drive

dds.isolate()
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder


@pytest.fixture(scope="session")
def completer():
    return Completer(device="cpu")


@pytest.fixture(scope="session")
def scans():
    """Three scans of a simulated street, as KITTI's x y z reflectance."""
    return [np.column_stack([points, np.linspace(0, 1, len(points))]).astype("<f4") for points in demo_drive(3)]


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    """Partial and complete clouds of ten cars and ten cones."""
    folder = tmp_path_factory.mktemp("pairs")
    done = run_cli("data", "--pairs", write_meshes(folder / "meshes"), "--views", 2, "-o", folder / "pairs é")
    assert done.returncode == 0, done.stderr
    return folder / "pairs é"


@pytest.fixture
def robot(tmp_path):
    from support.ros import Robot

    robot = Robot(tmp_path)
    yield robot
    robot.close()


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 900, "height": 500})
        page.set_default_timeout(90_000)
        yield page
        browser.close()


@pytest.fixture
def kitti(tmp_path, scans):
    """A folder in KITTI's raw layout, with a name as awkward as users' are."""
    root = tmp_path / "my kitti é: 'raw'"
    drive = root / "2011_09_26/2011_09_26_drive_0001_sync"
    for folder in ("velodyne_points/data", "oxts/data"):
        (drive / folder).mkdir(parents=True)
    for i, scan in enumerate(scans):
        scan.tofile(drive / f"velodyne_points/data/{i:010}.bin")
        (drive / f"oxts/data/{i:010}.txt").write_text(f"{49 + i * 1e-5} 8.4 110 0 0 1.5707963 0 0\n")
    times = "".join(f"2011-09-26 13:00:00.{2 * i}00000001\n" for i in range(len(scans)))
    (drive / "velodyne_points/timestamps.txt").write_text(times)
    (drive.parent / "calib_imu_to_velo.txt").write_text("calib_time: 25-May\nR: 1 0 0 0 1 0 0 0 1\nT: -0.8 0.3 -0.8\n")
    return root
