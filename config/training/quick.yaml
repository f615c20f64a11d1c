# The size and budget used in docs/encoders.md. Name it after modelnet40 or shapenet_part.
precision: bf16-mixed
network:
  input_points: 256
  code: 256
  neighbours: 10
  resolution: 16
shape:
  steps: 600
  batch: 16
  learning_rate: 0.003
