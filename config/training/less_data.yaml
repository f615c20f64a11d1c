# Thesis Table 11 without pretraining. It shows the cost of having 40% fewer complete clouds.
network:
  outputs: [coarse]
share: 0.6
