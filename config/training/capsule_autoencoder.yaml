# The 3D point capsule auto-encoder (Zhao et al., 2019).
network:
  encoder: capsules
  decoder: capsules
  outputs: [fine]
  autoencoder: true
  points: 2048
