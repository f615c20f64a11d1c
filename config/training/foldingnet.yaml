# The FoldingNet auto-encoder (Yang et al., 2018).
network:
  encoder: foldingnet
  decoder: plane
  outputs: [fine]
  autoencoder: true
  points: 2025
  neighbours: 16
