# An overlay for default.yaml that adds the surroundings network. It needs a data set of whole scans.
model:
  threshold: 0.4
  surroundings:
    candidate_threshold: 0.015
    threshold: 0.3
    people: {network: 0.2, segmenter: 1.0, points: 2.0, bias: -1.0}
surroundings:
  steps: 5000
  learning_rate: 0.002
  weight_decay: 0.1
