"""STEP files: their unit of length, and their tessellation by OpenCASCADE through cascadio."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pcn_ros.errors import InputError

# Radians. Neighbouring facets must differ by much less than a crease does, or a smooth face would seem to have edges.
ANGLE_TOLERANCE = 0.3
LINEAR_TOLERANCE_MM = 0.05
TIMEOUT_SECONDS = 600
CONVERSION_SCRIPT = f"""
import pathlib, sys, cascadio
glb = cascadio.load(sys.stdin.buffer.read(), tol_linear={LINEAR_TOLERANCE_MM}, tol_angular={ANGLE_TOLERANCE})
pathlib.Path("part.glb").write_bytes(glb)
"""
SI_PREFIXES = {b"$": 1.0, b".MICRO.": 1e-6, b".MILLI.": 1e-3, b".CENTI.": 1e-2, b".DECI.": 0.1, b".KILO.": 1e3}


def step_metres_per_unit(data: bytes) -> float:
    """The file's unit of length, taken from its first geometric context."""
    if b"ISO-10303-21" not in data[:1000]:
        raise InputError("it does not begin with `ISO-10303-21`")
    if b"END-ISO-10303-21" not in data[-10_000:]:
        raise InputError("it is cut short: it does not end with `END-ISO-10303-21`")
    context = re.search(rb"GLOBAL_UNIT_ASSIGNED_CONTEXT\s*\([^#]*([^)]*)", data)
    unit_references = re.findall(rb"#\d+", context[1]) if context else []
    for reference in unit_references:
        if b"LENGTH_UNIT" in _entity(data, reference):
            return _unit_in_metres(data, reference)
    raise InputError("it holds no shape with a unit of length")


def _entity(data: bytes, reference: bytes) -> bytes:
    """The definition of an entity such as `#12`, without whitespace. It is empty if there is none."""
    definition = re.search(reference + rb"\s*=([^;]*);", data)
    return b"".join(definition[1].split()) if definition else b""


def _unit_in_metres(data: bytes, reference: bytes) -> float:
    """A unit is either the metre with a prefix, or a multiple of another unit, as the inch is."""
    unit = _entity(data, reference)
    si_unit = re.search(rb"SI_UNIT\(([^,]+),\.METRE\.\)", unit)
    if si_unit:
        return SI_PREFIXES[si_unit[1]]
    conversion_reference = re.findall(rb"CONVERSION_BASED_UNIT\([^#]*(#\d+)", unit)[0]
    conversion = _entity(data, conversion_reference)
    factor, base_reference = re.findall(rb"MEASURE\(([^()]+)\),(#\d+)", conversion)[0]
    return float(factor) * _unit_in_metres(data, base_reference)


def step_to_glb(data: bytes) -> bytes:
    """A GLB mesh in metres, whatever the file's unit. A subprocess makes it, since a damaged file can crash that."""
    command = [sys.executable, "-c", CONVERSION_SCRIPT]
    with tempfile.TemporaryDirectory() as folder:
        glb_path = Path(folder, "part.glb")
        try:
            process = subprocess.run(command, input=data, capture_output=True, cwd=folder, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise InputError(f"OpenCASCADE did not finish it in {TIMEOUT_SECONDS} s: export it as a mesh") from None
        if process.returncode != 0 or glb_path.stat().st_size == 0:
            last_error_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"OpenCASCADE cannot read it ({last_error_line or 'it crashed'})")
        return glb_path.read_bytes()
