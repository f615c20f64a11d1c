# The first of the two thesis tables numbered 10: a capsule decoder that outputs only the coarse cloud.
network:
  decoder: capsules
  outputs: [coarse]
