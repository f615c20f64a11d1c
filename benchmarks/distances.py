"""Time Chamfer distance, EMD and farthest-point sampling: python benchmarks/distances.py PAIRS [DEVICE]"""

import sys
from pathlib import Path

import torch
from peers import cdist_chamfer
from timing import milliseconds

from pcn_ros.io.pairs import read_points, read_split
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_points


def both_passes(measure, cases):
    def call(case):
        points = case[0].clone().requires_grad_()
        measure(points, case[1]).sum().backward()
        points.grad.cpu()

    return milliseconds(call, cases)


def main():
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    shapes = read_split(Path(sys.argv[1]), "test")
    clouds = [torch.from_numpy(read_points(each.complete))[None].to(device) for each in shapes[:: len(shapes) // 8 + 1]]
    torch.manual_seed(0)
    cases = {
        "the same surface, 0.01 of noise": [(each + 0.01 * torch.randn_like(each), each) for each in clouds],
        "another category's surface": list(zip(clouds, clouds[1:] + clouds[:1], strict=True)),
        "nearly collapsed": [(1e-4 * torch.randn_like(each), each) for each in clouds],
        "collapsed": [(0 * each, each) for each in clouds],
        "both collapsed": [(0 * each, 0 * each) for each in clouds],
    }
    print(f"Chamfer distance (mean of both directions, unsquared), {clouds[0].shape[1]} points, forward and backward")
    for name, some in cases.items():
        ours, plain = both_passes(chamfer, some), both_passes(cdist_chamfer, some[:2])
        print(f"  {name:32} {ours:6.0f} ms, torch.cdist {plain:6.0f} ms, {plain / ours:4.0f}x")
    for count in (128, 1024, 4096):
        some = [(each[:, :count], each[:, -count:]) for each in clouds[:4]]
        error = max(abs(earth_movers(*case, exact=False) / earth_movers(*case, exact=True) - 1).item() for case in some)
        sampling = milliseconds(lambda cloud, count=count: farthest_points(cloud, count).cpu(), clouds[:4])
        print(
            f"{count} points: EMD {both_passes(earth_movers, some):.1f} ms, Sinkhorn off by {error:.1%} at most;",
            end="",
        )
        print(f" farthest points {sampling:.0f} ms")


if __name__ == "__main__":
    main()
