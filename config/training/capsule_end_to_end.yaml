# Thesis section 6.2: capsules from the points to the fine cloud, with no other path.
network:
  encoder: capsules
  decoder: capsules
  outputs: [fine]
