# Thesis section 3.3 and Table 9.
network:
  decoder: capsules
