# Thesis section 3.1 D: ms_pcn, trained one output after another.
network:
  voxels: plain
  outputs: [coarse, middle, fine]
staged: true
