# Thesis Table 7: PCN's encoder, and one interpolating step.
network:
  decoder: interpolating
