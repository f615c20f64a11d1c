# An overlay for default.yaml that goes on from the shipped weights: `pcn_ros train default surroundings refine`.
start_from: default
pose:
  steps: 3500
  learning_rate: 0.0007
shape:
  steps: 400
  learning_rate: 0.0004
