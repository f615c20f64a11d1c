# Thesis Table 11 without its pretext: what 40% fewer complete clouds cost.
network:
  outputs: [coarse]
share: 0.6
