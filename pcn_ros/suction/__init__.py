"""Where a suction cup seals on a part, and how to grasp it. Start reading at `analyse.SuctionAnalyzer._analyze`.

Inside this package, lengths are in cup radii. `Analysis`, `Grasp` and label files are in metres.
In array shapes, V counts vertices, F faces and N surface samples.
"""
