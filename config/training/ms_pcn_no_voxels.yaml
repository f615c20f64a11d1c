# Thesis Table 1.
network:
  outputs: [coarse, middle, fine]
