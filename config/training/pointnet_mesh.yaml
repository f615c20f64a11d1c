# The shipped model `pointnet_mesh`. Its data:
#   pcn_ros data -o data/parts --parts 3000 --seed 0
task: suction
model:
  architecture: pointnet_mesh
  width: 64
  patch: 64
  context: 1.0
faces:
  steps: 16000
  batch: 64
  learning_rate: 0.005
  weight_decay: 0.01
