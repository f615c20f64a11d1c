# Thesis section 6.2: a capsule encoder and a capsule decoder that output the fine cloud directly.
network:
  encoder: capsules
  decoder: capsules
  outputs: [fine]
