# Thesis Table 11: the baseline, with only the coarse output.
network:
  outputs: [coarse]
