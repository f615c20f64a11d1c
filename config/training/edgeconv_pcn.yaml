# Thesis section 3.2 and Table 3.
network:
  encoder: dgcnn
  voxels: inception
  decoder: interpolating
  outputs: [coarse, middle, fine]
