"""Seeds and splits that depend only on the shapes' names, and not on where or in which order the files are stored."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

ShapeKey = tuple[str, str]  # category and name


def stable_hash(text: str) -> int:
    """A 64-bit hash that is the same in every process, unlike Python's own."""
    digest = hashlib.sha256(text.encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:8], "big")


def shuffled_ranks(shapes: Iterable[ShapeKey], seed: int) -> dict[ShapeKey, int]:
    """Number the shapes from 0 within each category, in a pseudo-random order."""
    names_by_category = defaultdict(set)
    for category, name in shapes:
        names_by_category[category].add(name)
    ranks = {}
    for category, names in names_by_category.items():
        shuffled = sorted(names, key=lambda name: stable_hash(f"{seed} {name}"))
        for rank, name in enumerate(shuffled):
            ranks[category, name] = rank
    return ranks
