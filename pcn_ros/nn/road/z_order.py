"""Z-order (Morton) keys: one integer for each point of a 3D grid, so that sorting keeps near points together.

A key interleaves the bits of the point's x, y and z, with x the most significant of each three.
"""

import numpy as np

from pcn_ros.geometry import Array

AXIS_BITS = 13
KEY_BITS = 3 * AXIS_BITS
# Keys are decoded in three chunks, each by one table look-up.
_CHUNK_AXIS_BITS = 5
_CHUNK_BITS = 3 * _CHUNK_AXIS_BITS


def _interleaving_table() -> Array:
    """(2**AXIS_BITS,): each coordinate with two zeros between its bits."""
    coordinates = np.arange(1 << AXIS_BITS)
    spaced_bits = [((coordinates >> bit) & 1) << (3 * bit) for bit in range(AXIS_BITS)]
    return np.sum(spaced_bits, axis=0)


def _deinterleaving_table() -> Array:
    """(2**_CHUNK_BITS, 3): the x, y and z that each chunk of a key holds."""
    chunks = np.arange(1 << _CHUNK_BITS, dtype=np.int16)
    bits = (chunks[:, None] >> np.arange(_CHUNK_BITS, dtype=np.int16)) & 1
    bits_of_xyz = bits.reshape(-1, _CHUNK_AXIS_BITS, 3)[..., ::-1]
    place_values = 1 << np.arange(_CHUNK_AXIS_BITS, dtype=np.int16)
    return place_values @ bits_of_xyz


_INTERLEAVED = _interleaving_table()
_DEINTERLEAVED = _deinterleaving_table()


def encode_into(keys: Array, coordinates: Array) -> None:
    """Set the low `KEY_BITS` bits of (N,) keys from (3, N) grid coordinates. The higher bits are the caller's."""
    for axis_values, shift in zip(coordinates, (2, 1, 0), strict=True):
        keys |= (_INTERLEAVED << shift).take(axis_values)


def decode(keys: Array) -> Array:
    """(N, 3) grid coordinates, from the low `KEY_BITS` bits of (N,) keys."""
    keys = keys & ((1 << KEY_BITS) - 1)
    return _decode_chunk(keys, 0) | _decode_chunk(keys, 1) | _decode_chunk(keys, 2)


def _decode_chunk(keys: Array, chunk_index: int) -> Array:
    chunks = (keys >> (_CHUNK_BITS * chunk_index)) & ((1 << _CHUNK_BITS) - 1)
    return _DEINTERLEAVED.take(chunks, axis=0) << (_CHUNK_AXIS_BITS * chunk_index)
