# Put after modelnet40 or shapenet_part: the size and budget of docs/encoders.md.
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
