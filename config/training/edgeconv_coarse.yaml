# Thesis Table 5: EdgeConv, for the coarse cloud alone. It is judged by Chamfer distance, and learns by it.
network:
  encoder: dgcnn
  outputs: [coarse]
emd: false
