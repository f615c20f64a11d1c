# Thesis section 3.1 and Table 2: voxel features, and folding in two steps.
network:
  voxels: plain
  outputs: [coarse, middle, fine]
