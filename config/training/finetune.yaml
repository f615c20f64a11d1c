# Fine-tune a shipped suction model on the labels that `pcn_ros annotate` wrote:
#   pcn_ros train finetune --data labels -o runs/mine
task: suction
start_from: dgcnn_center
model:
  # It may learn rules such as "never the top". Set false if your parts' frames are arbitrary.
  oriented: true
faces:
  steps: 1000
  batch: 16
  learning_rate: 0.006
  weight_decay: 0
