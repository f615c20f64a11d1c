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
  width: 64
  code: 320
  depth: 2
  patches: 128
