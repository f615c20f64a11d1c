# The shipped model `segmenter`. Its data is that of default.yaml.
task: segmentation
precision: bf16-mixed
checkpoint_every: 1000
pillars:
  steps: 26000
  learning_rate: 0.002
  weight_decay: 0.05
