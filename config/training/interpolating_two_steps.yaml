# Thesis Table 8: PCN's encoder, and two interpolating steps.
network:
  decoder: interpolating
  outputs: [coarse, middle, fine]
