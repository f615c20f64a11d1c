# Thesis section 6.2: ms_pcn, with 3D convolutions over the voxel features.
network:
  voxels: conv3d
  outputs: [coarse, middle, fine]
