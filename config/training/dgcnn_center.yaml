# The shipped model `dgcnn_center`. Its data:
#   pcn_ros data -o data/parts --parts 3000 --seed 0
task: suction
model:
  architecture: dgcnn_center
faces:
  steps: 16000
  batch: 24
  learning_rate: 0.005
  weight_decay: 0.01
