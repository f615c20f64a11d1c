# Thesis Table 6: PCN's encoder with Inception-style voxel features, and one interpolating step.
network:
  voxels: inception
  decoder: interpolating
