# Thesis section 3.5 and Table 11: the encoder is pretrained to classify each scan.
network:
  outputs: [coarse]
share: 0.6
pretext: classes
