# With the overlay surroundings.yaml, the shipped model `default`. Its data, with the folders of its model card:
#   pcn_ros data -o data/streets --streets 1600 --seed 0 --meshes FOLDER --scans FOLDER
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
