# The size of the shipped road models. Name it after a network's recipe, as in `pcn_ros train ms_pcn road`.
# They train on the same data as default.yaml.
precision: bf16-mixed
network:
  input_points: 128
  coarse_points: 128
  points: 2048
  code: 256
  fold_width: 64
  neighbours: 10
  primary_capsules: 64
  latent_capsules: 16
  capsule_size: 32
shape:
  steps: 2500
  batch: 24
  learning_rate: 0.004
emd_points: 128
probes: 256
