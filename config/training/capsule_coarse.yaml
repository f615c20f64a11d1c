# The first of the thesis's two Tables 10: capsules draw the coarse cloud alone.
network:
  decoder: capsules
  outputs: [coarse]
