"""Seeds and splits that follow from shapes' names, and so do not change with their folder or their order."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable


def number_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogateescape")).digest()[:8], "big")


def places_in_category(shapes: Iterable[tuple[str, str]], seed: int) -> dict[tuple[str, str], int]:
    """Number each (category, name) from 0 within its category, in a shuffled order. Deal them out by that."""
    names = defaultdict(set)
    for category, name in shapes:
        names[category].add(name)
    return {
        (category, name): place
        for category, members in names.items()
        for place, name in enumerate(sorted(members, key=lambda name: number_of(f"{seed} {name}")))
    }
