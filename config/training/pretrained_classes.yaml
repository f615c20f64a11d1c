# Thesis section 3.5 and Table 11: the encoder first learns to name the category.
network:
  outputs: [coarse]
share: 0.6
pretext: classes
