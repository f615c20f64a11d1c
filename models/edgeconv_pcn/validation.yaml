chamfer_mean_unsquared_m: 0.0779
