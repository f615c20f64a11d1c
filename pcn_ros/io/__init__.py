"""Files, bags and PointCloud2 bytes to arrays, and back."""
