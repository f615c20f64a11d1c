# Table 11 with no label: the network first learns to restore scans that were cut.
network:
  outputs: [coarse]
share: 0.6
pretext: occlusion
