recipe:
  seed: 0
  precision: 32-true
  checkpoint_every: 500
  task: suction
  start_from: ''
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
data:
  label_files: 3000
  labels_sha256: aa1bfb2f40e719b86e7acdc71cf76064a1c00a98b959a0d64a4809fcd3fdd6f4
