# An overlay: `pcn_ros train default surroundings` gives the shipped model. It needs a data set of whole scans.
model:
  surroundings: {}
pose:
  steps: 11000
surroundings:
  steps: 6000
  learning_rate: 0.002
  weight_decay: 0.1
