# The baseline: PCN (Yuan et al., 2018), with 1,024 coarse and 16,384 fine points.
network:
  encoder: pcn
  decoder: folding
