# Our own design: see pcn_ros/nn/decoders/anchors.py.
network:
  decoder: anchors
  fold_width: 256
