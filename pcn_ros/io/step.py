"""STEP files, tessellated by OpenCASCADE through cascadio."""

import re

from pcn_ros.errors import InputError

# Facets must turn by well under a crease's angle, or a smooth face would seem to have edges.
ANGLE_TOLERANCE, LINEAR_TOLERANCE_MM = 0.3, 0.05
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
    """The result is in metres, whatever the file's unit."""
    import cascadio

    glb: bytes = cascadio.load(data, tol_linear=LINEAR_TOLERANCE_MM, tol_angular=ANGLE_TOLERANCE)
    if not glb:
        raise InputError("OpenCASCADE finds no shape in it")
    return glb
