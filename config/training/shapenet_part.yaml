# Labelling at the size of the ShapeNet part benchmark: 2,048 points, and 200 passes over its 14,007 shapes.
task: labelling
network:
  input_points: 2048
shape:
  steps: 87500
