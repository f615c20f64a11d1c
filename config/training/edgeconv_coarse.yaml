# Thesis Table 5: EdgeConv, with only the coarse output. Chamfer distance is both its metric and its loss.
network:
  encoder: dgcnn
  outputs: [coarse]
emd: false
