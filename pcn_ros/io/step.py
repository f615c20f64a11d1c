"""STEP files, tessellated by OpenCASCADE through cascadio."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pcn_ros.errors import InputError

# Facets must turn by well under a crease's angle, or a smooth face would seem to have edges.
ANGLE_TOLERANCE, LINEAR_TOLERANCE_MM = 0.3, 0.05
MAX_SECONDS = 600
CONVERT = f"""
import pathlib, sys, cascadio
glb = cascadio.load(sys.stdin.buffer.read(), tol_linear={LINEAR_TOLERANCE_MM}, tol_angular={ANGLE_TOLERANCE})
pathlib.Path("part.glb").write_bytes(glb)
"""
PREFIXES = {b"$": 1.0, b".MICRO.": 1e-6, b".MILLI.": 1e-3, b".CENTI.": 1e-2, b".DECI.": 0.1, b".KILO.": 1e3}


def step_units(data: bytes) -> float:
    """Metres in the file's unit of length: that of its first geometric context."""
    if b"ISO-10303-21" not in data[:1000]:
        raise InputError("it does not begin with `ISO-10303-21`")
    if b"END-ISO-10303-21" not in data[-10_000:]:
        raise InputError("it is cut short: it does not end with `END-ISO-10303-21`")
    context = re.search(rb"GLOBAL_UNIT_ASSIGNED_CONTEXT\s*\([^#]*([^)]*)", data)
    for reference in re.findall(rb"#\d+", context[1] if context else b""):
        if b"LENGTH_UNIT" in _entity(data, reference):
            return _metres(data, reference)
    raise InputError("it holds no shape with a unit of length")


def _entity(data: bytes, reference: bytes) -> bytes:
    found = re.search(reference + rb"\s*=([^;]*);", data)
    return b"".join(found[1].split()) if found else b""


def _metres(data: bytes, reference: bytes) -> float:
    unit = _entity(data, reference)
    if metric := re.search(rb"SI_UNIT\(([^,]+),\.METRE\.\)", unit):
        return PREFIXES[metric[1]]
    conversion = _entity(data, re.findall(rb"CONVERSION_BASED_UNIT\([^#]*(#\d+)", unit)[0])
    factor, base = re.findall(rb"MEASURE\(([^()]+)\),(#\d+)", conversion)[0]
    return float(factor) * _metres(data, base)


def step_to_glb(data: bytes) -> bytes:
    """In metres, whatever the file's unit. It runs in a process of its own, since a damaged file can crash it."""
    with tempfile.TemporaryDirectory() as folder:
        command, result = [sys.executable, "-c", CONVERT], Path(folder, "part.glb")
        try:
            done = subprocess.run(command, input=data, capture_output=True, cwd=folder, timeout=MAX_SECONDS)
        except subprocess.TimeoutExpired:
            raise InputError(f"OpenCASCADE did not finish it in {MAX_SECONDS} s: export it as a mesh") from None
        if done.returncode or not result.stat().st_size:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"OpenCASCADE cannot read it ({said or 'it crashed'})")
        return result.read_bytes()
