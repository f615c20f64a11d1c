format: 2
task: completion
pose_from: default
shape:
  encoder: pcn
  voxels: plain
  decoder: folding
  outputs:
  - coarse
  - middle
  - fine
  autoencoder: false
  input_points: 128
  coarse_points: 128
  points: 2048
  code: 256
  fold_width: 64
  neighbours: 10
  primary_capsules: 64
  latent_capsules: 16
  capsule_size: 32
