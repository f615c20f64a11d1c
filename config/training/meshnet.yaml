# The shipped model `meshnet`. Its data:
#   pcn_ros data -o data/parts --parts 3000 --seed 0
task: suction
model:
  architecture: meshnet
faces:
  steps: 14000
  batch: 24
  learning_rate: 0.004
  weight_decay: 0.01
