format: 2
task: segmentation
widths:
- 32
- 32
- 64
- 64
- 96
depths:
- 1
- 1
- 2
- 2
- 2
threshold: 0.2
