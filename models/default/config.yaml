format: 2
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
threshold: 0.4
pose:
  first_width: 48
  width: 128
  code: 320
  depth: 2
shape:
  width: 64
  code: 320
  depth: 2
  patches: 128
surroundings:
  width: 192
  depth: 2
  candidate_threshold: 0.015
  threshold: 0.3
  people:
    network: 0.2
    segmenter: 1.0
    points: 2.0
    bias: -1.0
