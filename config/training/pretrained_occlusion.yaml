# Thesis Table 11 without labels: the network is pretrained to restore scans that have one side cut away.
network:
  outputs: [coarse]
share: 0.6
pretext: occlusion
