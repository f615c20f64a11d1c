"""Normalise the bytes of mesh files before trimesh parses them.

Real exporters and text editors write variants that trimesh rejects or misreads, and trimesh accepts some truncated
files. Each `normalise_*` function returns bytes that it reads correctly, or raises an InputError.
"""

import re

from pcn_ros.errors import InputError

MAX_FACES = 5_000_000
STL_HEADER_BYTES = 84  # 80 of free text, then the triangle count
STL_COUNT_BYTES = 4
STL_TRIANGLE_BYTES = 50

COMMENT = re.compile(rb"#[^\r\n]*")
OBJ_VERTEX_OR_FACE = re.compile(rb"^[vf] [^\n]*|^[vf]$", re.MULTILINE)
OBJ_TEXTURE_AND_NORMAL_INDICES = re.compile(rb"/[^ \n]*")
OBJ_SHORT_LINE = re.compile(rb"^[vf]( +[^ \n]+){0,2} *$", re.MULTILINE)
OBJ_ZERO_INDEX = re.compile(rb"^f[^\n]* 0\b", re.MULTILINE)
OBJ_NEGATIVE_INDEX = re.compile(rb"^f[^\n]*-", re.MULTILINE)
OFF_HEADER = re.compile(rb"\s*C?N?OFF\s*(\d+) +(\d+)[^\n]*", re.IGNORECASE)


def check_face_count(face_count: int) -> None:
    if face_count > MAX_FACES:
        raise InputError(f"it has {face_count:,} faces, and the limit is {MAX_FACES:,}: export it more coarsely")


def _normalise_text(data: bytes) -> bytes:
    """ASCII with Unix line ends, no tabs and no indentation. Only names and comments can lose characters."""
    ascii_text = data.decode("utf-8-sig", "replace").encode("ascii", "replace")
    lines = ascii_text.replace(b"\t", b" ").splitlines()
    return b"\n".join(map(bytes.strip, lines)).strip() + b"\n"


def _non_empty_lines(text: bytes) -> list[bytes]:
    return list(filter(None, text.splitlines()))


def normalise_stl(data: bytes) -> bytes:
    # The first word does not tell: some binary files begin with `solid` too.
    is_binary = b"\0" in data[:1000]
    return _normalise_binary_stl(data) if is_binary else _normalise_text_stl(data)


def _normalise_text_stl(data: bytes) -> bytes:
    """Join all the file's solids into one."""
    if b"solid" not in data[:1000].lower():
        raise InputError("it is neither binary STL nor text that begins with `solid`")
    check_face_count(data.count(b"endfacet"))
    text = _normalise_text(data).lower()
    if not re.search(rb"\nend ?solid[^\n]*\n$", text[-1000:]):
        raise InputError("it is cut short: it does not end with `endsolid`")
    return re.sub(rb"\n(end ?)?solid[^\n]*", b"", text) + b"endsolid\n"


def _normalise_binary_stl(data: bytes) -> bytes:
    """Give the file a blank header of the right size, and nothing after its last triangle."""
    # Some exporters write a header a byte or two short. The count then still matches the triangles after it.
    for header_bytes in (STL_HEADER_BYTES, STL_HEADER_BYTES - 1, STL_HEADER_BYTES - 2):
        declared_count = _stl_triangle_count(data, header_bytes)
        if len(data) - header_bytes == declared_count * STL_TRIANGLE_BYTES:
            check_face_count(declared_count)
            return bytes(STL_HEADER_BYTES - STL_COUNT_BYTES) + data[header_bytes - STL_COUNT_BYTES :]
    declared_count = _stl_triangle_count(data, STL_HEADER_BYTES)
    stored_count = max(len(data) - STL_HEADER_BYTES, 0) // STL_TRIANGLE_BYTES
    if 0 < declared_count == stored_count:
        return normalise_stl(data[: STL_HEADER_BYTES + declared_count * STL_TRIANGLE_BYTES])
    raise InputError(
        f"it is cut short or is not an STL file: its header counts {declared_count:,} triangles, "
        f"and it holds {stored_count:,}"
    )


def _stl_triangle_count(data: bytes, header_bytes: int) -> int:
    return int.from_bytes(data[header_bytes - STL_COUNT_BYTES : header_bytes], "little")


def normalise_obj(data: bytes) -> bytes:
    """Keep only vertices and faces. Textures, normals and groups are not needed, and broken ones stop trimesh."""
    check_face_count(data.count(b"\nf "))
    text = _normalise_text(COMMENT.sub(b"", data))
    text = text.replace(b"\\\n", b" ")  # a backslash continues a line
    text = b"\n".join(OBJ_VERTEX_OR_FACE.findall(text))
    text = OBJ_TEXTURE_AND_NORMAL_INDICES.sub(b"", text)
    if OBJ_SHORT_LINE.search(text):
        raise InputError("it is cut short or damaged: a vertex or a face has fewer than three numbers")
    if OBJ_ZERO_INDEX.search(text):
        raise InputError("vertex index 0 is out of range: OBJ counts from 1")
    if OBJ_NEGATIVE_INDEX.search(text):
        text = _resolve_negative_indices(text)
    return text


def _resolve_negative_indices(text: bytes) -> bytes:
    """A negative OBJ index counts back from its own line, but trimesh would count from the end of the file."""
    lines = []
    vertex_count = 0
    for line in text.splitlines():
        if line.startswith(b"v"):
            vertex_count += 1
        elif line.startswith(b"f"):
            indices = [int(word) for word in line.split()[1:]]
            if min(indices) < -vertex_count:
                raise InputError(f"vertex index {min(indices)} is out of range: {vertex_count} vertices come before it")
            line = b"f" + b"".join(b" %d" % (index if index > 0 else vertex_count + 1 + index) for index in indices)
        lines.append(line)
    return b"\n".join(lines)


def _check_last_face(lines: list[bytes], vertex_count: int, face_count: int) -> None:
    """OFF and text PLY have a line for each vertex, then one for each face. trimesh accepts a file with too few."""
    check_face_count(face_count)
    if face_count == 0:
        return
    line_count = vertex_count + face_count
    last_face = lines[line_count - 1].split() if len(lines) >= line_count else []
    # A face is its number of corners, then that many indices.
    if not last_face or len(last_face) - 1 < int(last_face[0]):
        raise InputError(f"it is cut short: its header counts {vertex_count:,} vertices and {face_count:,} faces")


def normalise_off(data: bytes) -> bytes:
    """The counts may follow `OFF` on the same line, as in ModelNet."""
    text = _normalise_text(COMMENT.sub(b"", data))
    header = OFF_HEADER.match(text)
    if not header:
        raise InputError("it does not begin with `OFF` and the counts of vertices and faces")
    vertex_count, face_count = header.groups()
    lines = _non_empty_lines(text[header.end() :])
    _check_last_face(lines, int(vertex_count), int(face_count))
    return b"\n".join([b"OFF", b"%b %b 0" % (vertex_count, face_count), *lines])


def normalise_ply_header(data: bytes) -> bytes:
    """trimesh reads a header as UTF-8, but Windows programs write comments in their own code page."""
    header = data[: max(data.find(b"end_header"), 0)]
    if header.isascii():
        return data
    return header.decode(errors="ignore").encode() + data[len(header) :]


def normalise_ply(data: bytes) -> bytes:
    face_element = re.search(rb"element face (\d+)", data[:10_000])
    if face_element:
        check_face_count(int(face_element[1]))
    is_text = b"format ascii" in data[:200].replace(b"\t", b" ")
    if is_text:
        header, _, body = _normalise_text(data).partition(b"end_header")
        element_counts = dict(re.findall(rb"element +(\w+) +(\d+)", header))
        lines = _non_empty_lines(body)
        _check_last_face(lines, int(element_counts.get(b"vertex", 0)), int(element_counts.get(b"face", 0)))
        data = b"\n".join([*_non_empty_lines(header), b"end_header", *lines])
    return normalise_ply_header(data)


def normalise_dae(data: bytes) -> bytes:
    """Remove materials and textures. The loader would drop a body whose texture reference is broken."""
    from lxml import etree

    root = etree.fromstring(data.strip(), etree.XMLParser(huge_tree=True, resolve_entities=False))
    material_tags = ("bind_material", "library_images", "library_effects", "library_materials")
    etree.strip_elements(root, *(f"{{*}}{tag}" for tag in material_tags))
    return etree.tostring(root)
