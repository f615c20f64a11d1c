format: 1
task: completion
classes:
- declined
- car
- van
- truck
- bus
- pedestrian
- cyclist
min_points: 10
input_points: 128
threshold: 0.3
pose:
  first_width: 48
  width: 128
  code: 320
  depth: 2
shape:
  encoder: pcn
  voxels: none
  decoder: capsules
  outputs:
  - coarse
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
