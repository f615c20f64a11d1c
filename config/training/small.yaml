# The size and budget used in docs/thesis-results.md. Name it after a network's recipe: `pcn_ros train ms_pcn small`.
# bf16 is fast on GPUs and on CPUs with AVX-512 BF16 or AMX. Elsewhere use 32-true.
precision: bf16-mixed
network:
  input_points: 256
  coarse_points: 128
  points: 2048
  code: 256
  fold_width: 64
  neighbours: 10
  primary_capsules: 64
  latent_capsules: 16
  capsule_size: 32
shape:
  steps: 1500
  batch: 16
  learning_rate: 0.005
emd_points: 128
probes: 256
