# Thesis Table 4: edgeconv_pcn without the middle output.
network:
  encoder: dgcnn
  voxels: inception
  decoder: interpolating
