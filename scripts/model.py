"""Predicts the weak-scaling efficiency of 3-D heat diffusion. It is a model, not a measurement."""

from __future__ import annotations

import argparse
import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    #: Of one rank alone, at the depth in question.
    cells_per_second: float
    #: Of an exchange with two neighbours, pack and unpack included.
    latency: float
    #: What a rank sends while all do.
    bytes_per_second: float
    #: The share of a rank's faces that stay within its host, and the two figures above for the channel there.
    local_share: float = 0
    local_latency: float = 0
    local_bytes_per_second: float = math.inf

    def exchange_seconds(self, messages: int, sent_bytes: float) -> float:
        remote = self.latency * math.ceil(messages / 2) + sent_bytes / self.bytes_per_second
        local = self.local_latency * math.ceil(messages / 2) + sent_bytes / self.local_bytes_per_second
        return (1 - self.local_share) * remote + self.local_share * local


def local_share(per_side: int, per_host: int) -> float:
    """For the slowest rank of a cube of nodes, which are numbered row by row and dealt to the hosts in blocks."""

    def share_of(rank: int) -> float:
        strides = (1, per_side, per_side**2)
        peers = [
            rank + way * each for each in strides for way in (-1, 1) if 0 <= rank // each % per_side + way < per_side
        ]
        faces = 3 * min(per_side - 1, 2)
        return 1 - sum(peer // per_host != rank // per_host for peer in peers) / faces

    return min(map(share_of, range(per_side**3)))


def efficiency(machine: Machine, side: int, depth: int, cuts: int, faces: int = 2, overlap: bool = False) -> float:
    """For a cube per rank with `faces` neighbours in each of `cuts` dimensions."""

    def cells(margin: int) -> int:
        return math.prod([side + faces * margin] * cuts + [side] * (3 - cuts))

    messages = cuts * faces if depth == 1 else (1 + faces) ** cuts - 1
    computing = sum(cells(margin) for margin in range(depth)) / machine.cells_per_second
    exchanging = machine.exchange_seconds(messages, 8 * (cells(depth) - cells(0)))
    seconds = max(computing, exchanging) if overlap else computing + exchanging
    return depth * cells(0) / machine.cells_per_second / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--unfused", type=float, default=218, help="Gcell/s of one GPU at depth 1")
    parser.add_argument("--fused", type=float, default=459, help="Gcell/s of one GPU at --depth")
    parser.add_argument("--depth", type=int, default=4, help="steps per exchange")
    parser.add_argument("--latency", type=float, default=10, help="microseconds, as from parterre-info --self-test")
    parser.add_argument("--bandwidth", type=float, default=25, help="GB/s, likewise")
    parser.add_argument("--per-host", type=int, default=8, help="GPUs in each host")
    parser.add_argument("--local-latency", type=float, default=10, help="microseconds within a host, by IPC")
    parser.add_argument("--local-bandwidth", type=float, default=150, help="GB/s within a host, by IPC")
    parser.add_argument("--side", type=int, default=768, help="of each GPU's cube in weak scaling")
    parser.add_argument("--whole", type=int, default=3072, help="the side of the whole grid in strong scaling")
    options = parser.parse_args()
    if min(vars(options).values()) <= 0:
        parser.error("every value must be above 0")
    print(f"| GPUs | Weak, depth 1 | Weak, depth {options.depth} | Strong, depth 1 | Strong, depth {options.depth} |")
    print("|---|---|---|---|---|")
    for per_side in (2, 4, 8, 16, 32):
        row = [f"{per_side**3:,}"]
        local = local_share(per_side, options.per_host), 1e-6 * options.local_latency, 1e9 * options.local_bandwidth
        for side in (options.side, max(options.whole // per_side, 1)):
            for rate, depth in ((options.unfused, 1), (options.fused, options.depth)):
                machine = Machine(1e9 * rate, 1e-6 * options.latency, 1e9 * options.bandwidth, *local)
                low, high = (efficiency(machine, side, depth, 3, min(per_side - 1, 2), each) for each in (False, True))
                row.append(f"{low:.2f} to {high:.2f}")
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
