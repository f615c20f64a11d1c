# The shipped model `default`. Its data:
#   pcn_ros data -o data/streets --streets 4000 --seed 0 --meshes FOLDER    (the meshes of its model card)
# bf16 is fast on GPUs and on CPUs with AVX-512 BF16 or AMX. Elsewhere use 32-true.
precision: bf16-mixed
model:
  threshold: 0.3
pose:
  steps: 6000
  learning_rate: 0.002
shape:
  steps: 5000
  batch: 96
  learning_rate: 0.002
