import csv

import numpy as np
import pytest
import trimesh
from support.parts import PLATE, analysed, as_trimesh, block, good_area, saved

from pcn_ros import PcnError, SuctionAnalyzer
from pcn_ros.io.parts import read_part

TEXT_EXPORT_OPTIONS = {"stl": {"file_type": "stl_ascii"}, "obj": {}, "off": {}, "ply": {"encoding": "ascii"}, "dae": {}}


def size_mm(part):
    return 1000 * np.ptp(part.vertices[part.faces].reshape(-1, 3), axis=0)


def area_mm2(part):
    return 1e6 * trimesh.Trimesh(part.vertices, part.faces).area


def save_as_text(path):
    """Save PLATE in the text variant of the path's format."""
    as_trimesh(PLATE).export(path, **TEXT_EXPORT_OPTIONS[path.suffix[1:]])
    return path


def step_rectangle(unit):
    """The text of a STEP file with one flat face of 2 x 1 units."""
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
    assert size_mm(part) == pytest.approx([60, 40, 4])
    assert area_mm2(part) == pytest.approx(PLATE.surface_area(), rel=1e-4)


@pytest.mark.parametrize("suffix", ["glb", "3mf"])
def test_each_body_of_an_assembly_is_moved_to_its_pose(tmp_path, suffix):
    scene = trimesh.Scene()
    scene.add_geometry(as_trimesh(block(20, 10, 10)), geom_name="body")
    rotation = trimesh.transformations.rotation_matrix(np.pi / 2, (0, 0, 1))
    translation = trimesh.transformations.translation_matrix((50, 0, 0))
    scene.graph.update("copy", matrix=translation @ rotation, geometry="body")
    scene.export(tmp_path / f"two.{suffix}")
    assert size_mm(read_part(tmp_path / f"two.{suffix}", "mm")) == pytest.approx([65, 20, 10])


@pytest.mark.parametrize(
    ("name", "scale", "given", "length", "unit", "unit_source"),
    [
        ("a.stl", 1, "", 60, "mm", "assumed"),
        ("a.stl", 0.001, "", 60, "m", "assumed"),
        ("a.stl", 0.1, "Inches", 152.4, "in", "given"),
        ("a.3mf", 0.1, "", 6, "mm", "declared"),
        ("a.3mf", 1, "cm", 600, "cm", "given"),
        ("a.glb", 0.1, "", 6000, "m", "declared"),
    ],
)
def test_the_unit_is_the_given_one_else_the_declared_one_else_assumed_from_the_size(
    tmp_path, name, scale, given, length, unit, unit_source
):
    part = read_part(saved(PLATE.scale((scale,) * 3), tmp_path / name), given)
    assert size_mm(part)[0] == pytest.approx(length)
    assert part.unit == unit
    assert part.unit_source == unit_source


@pytest.mark.parametrize(
    ("declared", "given", "length"), [("mm", "", 2), ("in", "", 50.8), ("in", "in", 50.8), ("mm", "cm", 20)]
)
def test_a_step_file_is_read_in_its_declared_unit_unless_one_is_given(tmp_path, declared, given, length):
    (tmp_path / "a.step").write_text(step_rectangle(declared))
    part = read_part(tmp_path / "a.step", given)
    assert size_mm(part)[0] == pytest.approx(length)
    assert part.unit == (given or declared)


def test_an_ambiguous_or_unknown_unit_is_refused(tmp_path):
    path = saved(block(5, 2, 1), tmp_path / "a.stl")
    with pytest.raises(PcnError, match=r"a\.stl.*5 units long.*set `unit`"):
        read_part(path)
    with pytest.raises(PcnError, match=r"unit 'furlong' is unknown.*mm"):
        read_part(path, "furlong")


@pytest.mark.parametrize("suffix", TEXT_EXPORT_OPTIONS)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b" \n\n").rstrip(),
        lambda text: text.replace(b"\n", b"\r"),
    ],
)
def test_a_bom_blank_lines_and_other_line_ends_do_not_change_a_text_mesh(tmp_path, suffix, resave):
    path = save_as_text(tmp_path / f"a.{suffix}")
    clean = read_part(path, "mm")
    path.write_bytes(resave(path.read_bytes()))
    assert np.array_equal(read_part(path, "mm").vertices, clean.vertices)


def test_files_with_the_quirks_of_real_exporters_load(tmp_path):
    binary = saved(PLATE, tmp_path / "a.stl").read_bytes()
    broken_texture = '<library_images><image id="i"><init_from/></image></library_images><library_effects>'
    files = {
        "solid.stl": b"solid" + binary[5:],
        "short.stl": binary[2:],
        "padded.stl": binary + b"\r\n",
        "modelnet.off": save_as_text(tmp_path / "a.off").read_bytes().replace(b"OFF\n", b"OFF"),
        "latin.obj": b"# pi\xe8ce\nmtllib lost.mtl\nusemtl x\n" + save_as_text(tmp_path / "a.obj").read_bytes(),
        "texture.dae": save_as_text(tmp_path / "a.dae")
        .read_text()
        .replace("<library_effects>", broken_texture)
        .encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        assert area_mm2(read_part(tmp_path / name, "mm")) == pytest.approx(PLATE.surface_area(), rel=1e-4)


@pytest.mark.parametrize(
    ("outline", "expected_area"),
    [
        ([(0, 0), (60, 0), (60, 60), (45, 60), (45, 15), (15, 15), (15, 60), (0, 60)], 2250),
        ([(0, 0), (30, 20), (60, 0), (30, 60)], 1200),
    ],
)
def test_a_concave_polygon_does_not_cover_its_notch(tmp_path, outline, expected_area):
    count = len(outline)
    vertex_lines = [f"{x} {y} 0\n" for x, y in outline]
    indices = " ".join(map(str, range(count)))
    negative_indices = " ".join(map(str, range(-count, 0)))
    # The last vertex must not shift the negative indices before it.
    (tmp_path / "a.obj").write_text("v " + "v ".join(vertex_lines) + f"f {negative_indices}\nv 9 9 9\n")
    (tmp_path / "a.off").write_text(f"OFF\n{count} 1 0\n{''.join(vertex_lines)}{count} {indices}\n")
    for name in ("a.obj", "a.off"):
        assert area_mm2(read_part(tmp_path / name)) == pytest.approx(expected_area)


@pytest.mark.parametrize(
    "name", ["a.stl", "a.ply", "a.glb", "a.3mf", "a.step", "text.stl", "text.ply", "text.off", "text.dae"]
)
@pytest.mark.parametrize("kept_fraction", [0.03, 0.5, 0.93])
def test_a_truncated_file_is_refused(tmp_path, name, kept_fraction):
    path = tmp_path / name
    if path.suffix == ".step":
        path.write_text(step_rectangle("mm"))
    elif path.stem == "text":
        save_as_text(path)
    else:
        saved(PLATE, path)
    content = path.read_bytes()
    path.write_bytes(content[: int(kept_fraction * len(content))])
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
    (tmp_path / "a.step").write_text(step_rectangle("in").replace("#22=CARTESIAN_POINT('", "#22=CARTESIAN_POINT(9"))
    with pytest.raises(PcnError, match="OpenCASCADE cannot read it"):
        read_part(tmp_path / "a.step")


def test_a_file_and_its_arrays_give_the_same_answer(tmp_path):
    from_file = SuctionAnalyzer(method="seal").analyze(str(saved(PLATE, tmp_path / "a.stl")))
    assert good_area(from_file) == pytest.approx(good_area(analysed(PLATE)), rel=1e-3)


def test_all_the_real_parts_load_at_their_true_size(shared):
    folder = shared / "data/parts"
    for entry in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        unit = "" if entry["unit_basis"] == "declared" else entry["true_unit"]
        true_size = np.array(entry["size_mm"].split("x"), float)
        assert size_mm(read_part(folder / entry["file"], unit)) == pytest.approx(true_size, abs=0.2), entry["file"]
