"""Time Chamfer distance, EMD and farthest-point sampling: python benchmarks/distances.py PAIRS [DEVICE]"""

import sys
from pathlib import Path

import torch
from peers import cdist_chamfer
from timing import median_milliseconds

from pcn_ros.io.pairs import read_points, read_split
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_points


def forward_and_backward_ms(distance, pairs):
    def run(pair):
        points, others = pair
        points = points.clone().requires_grad_()
        distance(points, others).sum().backward()
        points.grad.cpu()  # waits for a GPU

    return median_milliseconds(run, pairs)


def read_clouds(folder, device):
    """Up to eight complete clouds from across the test split, (1, N, 3) each."""
    shapes = read_split(folder, "test")
    stride = len(shapes) // 8 + 1
    return [torch.from_numpy(read_points(shape.complete))[None].to(device) for shape in shapes[::stride]]


def report_chamfer(clouds):
    torch.manual_seed(0)
    cases = {
        "the same surface, 0.01 of noise": [(cloud + 0.01 * torch.randn_like(cloud), cloud) for cloud in clouds],
        "another category's surface": list(zip(clouds, clouds[1:] + clouds[:1], strict=True)),
        "nearly collapsed": [(1e-4 * torch.randn_like(cloud), cloud) for cloud in clouds],
        "collapsed": [(0 * cloud, cloud) for cloud in clouds],
        "both collapsed": [(0 * cloud, 0 * cloud) for cloud in clouds],
    }
    print(f"Chamfer distance (mean of both directions, unsquared), {clouds[0].shape[1]} points, forward and backward")
    for name, pairs in cases.items():
        our_ms = forward_and_backward_ms(chamfer, pairs)
        cdist_ms = forward_and_backward_ms(cdist_chamfer, pairs[:2])
        print(f"  {name:32} {our_ms:6.0f} ms, torch.cdist {cdist_ms:6.0f} ms, {cdist_ms / our_ms:4.0f}x")


def sinkhorn_error(points, others):
    ratio = earth_movers(points, others, exact=False) / earth_movers(points, others, exact=True)
    return abs(ratio - 1).item()


def report_emd_and_sampling(clouds, point_count):
    pairs = [(cloud[:, :point_count], cloud[:, -point_count:]) for cloud in clouds]
    largest_error = max(sinkhorn_error(*pair) for pair in pairs)
    sampling_ms = median_milliseconds(lambda cloud: farthest_points(cloud, point_count).cpu(), clouds)
    emd_ms = forward_and_backward_ms(earth_movers, pairs)
    print(
        f"{point_count} points: EMD {emd_ms:.1f} ms, Sinkhorn off by {largest_error:.1%} at most; "
        f"farthest points {sampling_ms:.0f} ms"
    )


def main():
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    clouds = read_clouds(Path(sys.argv[1]), device)
    report_chamfer(clouds)
    for point_count in (128, 1024, 4096):
        report_emd_and_sampling(clouds[:4], point_count)


if __name__ == "__main__":
    main()
