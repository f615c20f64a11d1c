# Alone: completion with this encoder. After another recipe: its task with it, as in `pcn_ros train modelnet40 pointnet`.
network:
  encoder: pointnet
