# On its own, this trains a completion network with this encoder. After another recipe, it sets that recipe's encoder:
#   pcn_ros train modelnet40 pointnet2
network:
  encoder: pointnet2
