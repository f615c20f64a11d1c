# Thesis Table 11: the baseline, for the coarse cloud alone.
network:
  outputs: [coarse]
