# Classification at the size of the ModelNet40 benchmark: 1,024 points, and 250 passes over its 9,843 shapes.
task: classification
shape:
  steps: 77000
