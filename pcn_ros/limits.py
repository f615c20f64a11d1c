"""Limits on the size of an input. Each is well above what real sensors and parts produce."""

from dataclasses import dataclass

from pcn_ros.errors import InputError


@dataclass(frozen=True)
class Limit:
    maximum: int
    counted: str  # what is counted, as the error message says it
    remedy: str

    def check(self, count: int) -> None:
        if count > self.maximum:
            raise InputError(f"{count:,} {self.counted}, and the limit is {self.maximum:,}: {self.remedy}")


POINTS = Limit(20_000_000, "points in one cloud", "thin it, or cut it into scans")
CLUSTERS = Limit(100_000, "clusters at once", "check that id_field holds cluster IDs, or pass fewer")
GENERATED = Limit(100_000_000, "points asked for at once", "lower `points`, or pass fewer clusters")
CLOUD_BYTES = Limit(2_000_000_000, "bytes in one cloud file", "thin it, or cut it into scans")
TEXT_BYTES = Limit(20_000_000, "bytes in a file of settings", "is it the right file?")
