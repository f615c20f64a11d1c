import csv

import numpy as np
import pytest
import trimesh
from support.parts import PLATE, analysed, as_trimesh, block, good_area, saved

from pcn_ros import PcnError, SuctionAnalyzer
from pcn_ros.io.parts import read_part

TEXT = {"stl": {"file_type": "stl_ascii"}, "obj": {}, "off": {}, "ply": {"encoding": "ascii"}, "dae": {}}


def size(part):
    return 1000 * np.ptp(part.vertices[part.faces].reshape(-1, 3), axis=0)


def area(part):
    return 1e6 * trimesh.Trimesh(part.vertices, part.faces).area


def as_text(path):
    as_trimesh(PLATE).export(path, **TEXT[path.suffix[1:]])
    return path


def step_square(unit):
    """One flat face, 2 x 1 units."""
    units = {
        "mm": "#4=(LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.));",
        "in": "#4=(CONVERSION_BASED_UNIT('INCH',#7) LENGTH_UNIT() NAMED_UNIT(#9));"
        "#7=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#8);#9=DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);"
        "#8=(LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.));",
    }
    corners = "".join(
        f"#{20 + i}=CARTESIAN_POINT('',({x}.,{y}.,0.));" for i, (x, y) in enumerate([(0, 0), (2, 0), (2, 1), (0, 1)])
    )
    return f"""ISO-10303-21;HEADER;FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');
        FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));ENDSEC;DATA;{units[unit]}{corners}
        #1=APPLICATION_CONTEXT('');#2=PRODUCT_CONTEXT('',#1,'');#3=PRODUCT('p','p','',(#2));
        #5=(NAMED_UNIT(*) PLANE_ANGLE_UNIT() SI_UNIT($,.RADIAN.));
        #6=(GEOMETRIC_REPRESENTATION_CONTEXT(3) GLOBAL_UNIT_ASSIGNED_CONTEXT((#5,#4)) REPRESENTATION_CONTEXT('',''));
        #10=PRODUCT_DEFINITION_FORMATION('','',#3);#11=PRODUCT_DEFINITION_CONTEXT('part definition',#1,'design');
        #12=PRODUCT_DEFINITION('','',#10,#11);#13=PRODUCT_DEFINITION_SHAPE('','',#12);
        #30=POLY_LOOP('',(#20,#21,#22,#23));#31=FACE_OUTER_BOUND('',#30,.T.);#32=DIRECTION('',(0.,0.,1.));
        #33=AXIS2_PLACEMENT_3D('',#20,#32,$);#34=PLANE('',#33);#35=FACE_SURFACE('',(#31),#34,.T.);
        #36=OPEN_SHELL('',(#35));#37=SHELL_BASED_SURFACE_MODEL('',(#36));
        #38=MANIFOLD_SURFACE_SHAPE_REPRESENTATION('',(#37),#6);#39=SHAPE_DEFINITION_REPRESENTATION(#13,#38);
        ENDSEC;END-ISO-10303-21;"""


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "ply", "off", "glb", "dae", "3mf"])
def test_every_format_loads(tmp_path, suffix):
    path = saved(PLATE, tmp_path / f"a.{suffix.lower()}").rename(tmp_path / f"my pièce.{suffix}")
    part = read_part(path, "mm")
    assert size(part) == pytest.approx([60, 40, 4])
    assert area(part) == pytest.approx(PLATE.surface_area(), rel=1e-4)


@pytest.mark.parametrize("suffix", ["glb", "3mf"])
def test_an_assembly_s_bodies_are_put_in_place(tmp_path, suffix):
    scene, body = trimesh.Scene(), as_trimesh(block(20, 10, 10))
    scene.add_geometry(body, geom_name="body")
    turned = trimesh.transformations.rotation_matrix(np.pi / 2, (0, 0, 1))
    scene.graph.update("copy", matrix=trimesh.transformations.translation_matrix((50, 0, 0)) @ turned, geometry="body")
    scene.export(tmp_path / f"two.{suffix}")
    assert size(read_part(tmp_path / f"two.{suffix}", "mm")) == pytest.approx([65, 20, 10])


@pytest.mark.parametrize(
    ("name", "scale", "given", "expected"),
    [
        ("a.stl", 1, "", (60, "mm", "assumed")),
        ("a.stl", 0.001, "", (60, "m", "assumed")),
        ("a.stl", 0.1, "Inches", (152.4, "in", "given")),
        ("a.3mf", 0.1, "", (6, "mm", "declared")),
        ("a.3mf", 1, "cm", (600, "cm", "given")),
        ("a.glb", 0.1, "", (6000, "m", "declared")),
    ],
)
def test_a_given_unit_wins_then_a_declared_one_then_the_size(tmp_path, name, scale, given, expected):
    part = read_part(saved(PLATE.scale((scale,) * 3), tmp_path / name), given)
    assert (pytest.approx(size(part)[0]), part.unit, part.unit_source) == expected


@pytest.mark.parametrize(
    ("declared", "given", "length"), [("mm", "", 2), ("in", "", 50.8), ("in", "in", 50.8), ("mm", "cm", 20)]
)
def test_a_step_file_s_numbers_are_in_its_own_unit_or_the_given_one(tmp_path, declared, given, length):
    (tmp_path / "a.step").write_text(step_square(declared))
    part = read_part(tmp_path / "a.step", given)
    assert (size(part)[0], part.unit) == (pytest.approx(length), given or declared)


def test_a_doubtful_or_unknown_unit_is_refused(tmp_path):
    path = saved(block(5, 2, 1), tmp_path / "a.stl")
    with pytest.raises(PcnError, match=r"a\.stl.*5 units long.*set `unit`"):
        read_part(path)
    with pytest.raises(PcnError, match=r"unit 'furlong' is unknown.*mm"):
        read_part(path, "furlong")


@pytest.mark.parametrize("suffix", TEXT)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b" \n\n").rstrip(),
        lambda text: text.replace(b"\n", b"\r"),
    ],
)
def test_text_as_people_save_it_loads_the_same(tmp_path, suffix, resave):
    path = as_text(tmp_path / f"a.{suffix}")
    clean = read_part(path, "mm")
    path.write_bytes(resave(path.read_bytes()))
    assert np.array_equal(read_part(path, "mm").vertices, clean.vertices)


def test_quirks_of_real_exporters(tmp_path):
    binary = saved(PLATE, tmp_path / "a.stl").read_bytes()
    broken = '<library_images><image id="i"><init_from/></image></library_images><library_effects>'
    files = {
        "solid.stl": b"solid" + binary[5:],
        "short.stl": binary[2:],
        "padded.stl": binary + b"\r\n",
        "modelnet.off": as_text(tmp_path / "a.off").read_bytes().replace(b"OFF\n", b"OFF"),
        "latin.obj": b"# pi\xe8ce\nmtllib lost.mtl\nusemtl x\n" + as_text(tmp_path / "a.obj").read_bytes(),
        "texture.dae": as_text(tmp_path / "a.dae").read_text().replace("<library_effects>", broken).encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        assert area(read_part(tmp_path / name, "mm")) == pytest.approx(PLATE.surface_area(), rel=1e-4)


@pytest.mark.parametrize(
    ("outline", "expected"),
    [
        ([(0, 0), (60, 0), (60, 60), (45, 60), (45, 15), (15, 15), (15, 60), (0, 60)], 2250),
        ([(0, 0), (30, 20), (60, 0), (30, 60)], 1200),
    ],
)
def test_a_concave_polygon_does_not_cover_its_notch(tmp_path, outline, expected):
    count, points = len(outline), [f"{x} {y} 0\n" for x, y in outline]
    backwards = " ".join(map(str, range(-count, 0)))
    (tmp_path / "a.obj").write_text("v " + "v ".join(points) + f"f {backwards}\nv 9 9 9\n")
    (tmp_path / "a.off").write_text(f"OFF\n{count} 1 0\n{''.join(points)}{count} {' '.join(map(str, range(count)))}\n")
    assert [area(read_part(tmp_path / name)) for name in ("a.obj", "a.off")] == pytest.approx([expected] * 2)


@pytest.mark.parametrize("name", ["a.stl", "a.ply", "a.glb", "a.3mf", "a.step", "t.stl", "t.ply", "t.off", "t.dae"])
@pytest.mark.parametrize("share", [0.03, 0.5, 0.93])
def test_a_file_cut_short_is_refused(tmp_path, name, share):
    path = tmp_path / name
    if name == "a.step":
        path.write_text(step_square("mm"))
    content = (path if path.exists() else as_text(path) if name[0] == "t" else saved(PLATE, path)).read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(PcnError, match=rf"{name}: .*(cut short|not a readable)"):
        read_part(path, "mm")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", "", "empty"),
        ("a.stl", "Dear Sir", "neither binary STL"),
        ("a.step", "Dear Sir", "ISO-10303-21"),
        ("a.txt", "v 0 0 0", "not a mesh file"),
        ("a.obj", "v 0 0 0\nv 20 0 0\n", "no triangles"),
        ("a.obj", "v 0 0 0\nv 20 0 0\nv 0 20 0\nf 1 2", "cut short"),
        ("a.obj", "v 0 0 0\nv 20 0 0\nv 0 nan 0\nf 1 2 3", "not finite"),
        ("a.obj", "v 0 0 0\nv 20 0 0\nv 0 20 0\nf 1 2 4", "out of range"),
        ("a.obj", "v 0 0 0\nv 20 0 0\nv 0 20 0\nf 0 1 2", "out of range"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n20 0 0\n0 20 0\n3 0 1 7", "outside the range"),
        ("a.obj", "v 0 0 0\nv 20 0 0\nv 40 0 0\nf 1 2 3", "any area"),
        ("a.ply", "ply\nformat binary_little_endian 1.0\nelement face 9000000\n", "limit is 5,000,000"),
        ("a.stl", None, "no such file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(PcnError, match=f"{name}.*{cause}"):
        SuctionAnalyzer(method="seal").analyze(tmp_path / name)


def test_a_step_file_that_crashes_its_reader_is_refused(tmp_path):
    (tmp_path / "a.step").write_text(step_square("in").replace("#22=CARTESIAN_POINT('", "#22=CARTESIAN_POINT(9"))
    with pytest.raises(PcnError, match="OpenCASCADE cannot read it"):
        read_part(tmp_path / "a.step")


def test_a_file_and_its_arrays_give_the_same_answer(tmp_path):
    from_file = SuctionAnalyzer(method="seal").analyze(str(saved(PLATE, tmp_path / "a.stl")))
    assert good_area(from_file) == pytest.approx(good_area(analysed(PLATE)), rel=1e-3)


def test_all_the_real_parts_load_at_their_true_size(shared):
    folder = shared / "data/parts"
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        part = read_part(folder / row["file"], "" if row["unit_basis"] == "declared" else row["true_unit"])
        assert size(part) == pytest.approx(np.array(row["size_mm"].split("x"), float), abs=0.2), row["file"]
