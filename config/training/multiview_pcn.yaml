# Thesis section 3.4, and the second of its two tables numbered 10.
network:
  encoder: multiview
  voxels: stacked
  outputs: [coarse, middle, fine]
