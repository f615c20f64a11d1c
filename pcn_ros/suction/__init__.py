"""Where a suction cup seals on a part. Inside this package, lengths are in cup radii."""
