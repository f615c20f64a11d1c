"""Mesh files as exporters and editors really write them, made into what trimesh reads right, or refused."""

import re

from pcn_ros.errors import InputError

MAX_FACES = 5_000_000
STL_HEADER, STL_RECORD = 84, 50
COMMENT = re.compile(rb"#[^\r\n]*")


def check_count(faces: int) -> None:
    if faces > MAX_FACES:
        raise InputError(f"it has {faces:,} faces, and the limit is {MAX_FACES:,}: export it more coarsely")


def _text(data: bytes) -> bytes:
    """One form of line and space, and only ASCII: names and comments are all that could be lost."""
    lines = data.decode("utf-8-sig", "replace").encode("ascii", "replace").replace(b"\t", b" ").splitlines()
    return b"\n".join(map(bytes.strip, lines)).strip() + b"\n"


def tidy_stl(data: bytes) -> bytes:
    if b"\0" not in data[:1000]:
        if b"solid" not in data[:1000].lower():
            raise InputError("it is neither binary STL nor text that begins with `solid`")
        check_count(data.count(b"endfacet"))
        text = _text(data).lower()
        if not re.search(rb"\nend ?solid[^\n]*\n$", text[-1000:]):
            raise InputError("it is cut short: it does not end with `endsolid`")
        return re.sub(rb"\n(end ?)?solid[^\n]*", b"", text) + b"endsolid\n"
    # Some exporters write a header a byte or two short. The count then still matches the records after it.
    for header in (STL_HEADER, STL_HEADER - 1, STL_HEADER - 2):
        count = int.from_bytes(data[header - 4 : header], "little")
        if len(data) - header == count * STL_RECORD:
            check_count(count)
            return bytes(STL_HEADER - 4) + data[header - 4 :]
    count = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    held = max(len(data) - STL_HEADER, 0) // STL_RECORD
    if 0 < count == held:
        return tidy_stl(data[: STL_HEADER + count * STL_RECORD])
    raise InputError(f"it is cut short or is no STL: its header counts {count:,} triangles, and it holds {held:,}")


def tidy_obj(data: bytes) -> bytes:
    check_count(data.count(b"\nf "))
    text = _text(COMMENT.sub(b"", data)).replace(b"\\\n", b" ")
    # Textures, normals and groups play no part here, and broken ones would stop the load.
    text = re.sub(rb"/[^ \n]*", b"", b"\n".join(re.findall(rb"^[vf] [^\n]*|^[vf]$", text, re.MULTILINE)))
    if re.search(rb"^[vf]( +[^ \n]+){0,2} *$", text, re.MULTILINE):
        raise InputError("it is cut short or damaged: a vertex or a face has fewer than three numbers")
    if re.search(rb"^f[^\n]* 0\b", text, re.MULTILINE):
        raise InputError("vertex index 0 is out of range: OBJ counts from 1")
    return _from_the_start(text) if re.search(rb"^f[^\n]*-", text, re.MULTILINE) else text


def _from_the_start(text: bytes) -> bytes:
    """A negative OBJ index counts back from its own line, and trimesh would count from the end of the file."""
    lines, vertices = [], 0
    for line in text.splitlines():
        vertices += line.startswith(b"v")
        if line.startswith(b"f"):
            indices = [int(word) for word in line.split()[1:]]
            if min(indices) < -vertices:
                raise InputError(f"vertex index {min(indices)} is out of range: {vertices} vertices come before it")
            line = b"f" + b"".join(b" %d" % (index if index > 0 else vertices + 1 + index) for index in indices)
        lines.append(line)
    return b"\n".join(lines)


def _check_rows(rows: list[bytes], vertices: int, faces: int) -> None:
    """OFF and text PLY count their rows, and trimesh takes a file that has too few."""
    check_count(faces)
    last = rows[vertices + faces - 1].split() if len(rows) >= vertices + faces > 0 else []
    if faces and (not last or len(last) <= int(last[0])):
        raise InputError(f"it is cut short: its header counts {vertices:,} vertices and {faces:,} faces")


def tidy_off(data: bytes) -> bytes:
    text = _text(COMMENT.sub(b"", data))
    if not (head := re.match(rb"\s*C?N?OFF\s*(\d+) +(\d+)[^\n]*", text, re.IGNORECASE)):
        raise InputError("it does not begin with `OFF` and the counts of vertices and faces")
    rows = list(filter(None, text[head.end() :].splitlines()))
    _check_rows(rows, int(head[1]), int(head[2]))
    return b"\n".join([b"OFF", b"%b %b 0" % head.groups(), *rows])


def tidy_ply_header(data: bytes) -> bytes:
    """trimesh reads a header as UTF-8, and Windows programs write comments in their own code page."""
    head = data[: max(data.find(b"end_header"), 0)]
    return data if head.isascii() else head.decode(errors="ignore").encode() + data[len(head) :]


def tidy_ply(data: bytes) -> bytes:
    if counted := re.search(rb"element face (\d+)", data[:10_000]):
        check_count(int(counted[1]))
    if b"format ascii" in data[:200].replace(b"\t", b" "):
        head, _, body = _text(data).partition(b"end_header")
        counts, rows = dict(re.findall(rb"element +(\w+) +(\d+)", head)), list(filter(None, body.splitlines()))
        _check_rows(rows, int(counts.get(b"vertex", 0)), int(counts.get(b"face", 0)))
        data = b"\n".join([*filter(None, head.splitlines()), b"end_header", *rows])
    return tidy_ply_header(data)


def tidy_dae(data: bytes) -> bytes:
    from lxml import etree

    root = etree.fromstring(data.strip(), etree.XMLParser(huge_tree=True, resolve_entities=False))
    # With a broken texture reference the loader would drop the body that wears it.
    looks = ("bind_material", "library_images", "library_effects", "library_materials")
    etree.strip_elements(root, *(f"{{*}}{name}" for name in looks))
    return etree.tostring(root)
