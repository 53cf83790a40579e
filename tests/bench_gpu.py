"""Times mappings of the matrix product on one Vulkan device, and prints a Markdown table.

The mappings take turns and each keeps its best time. `bench` checks every result against the C
original. PLEACH_DEVICE chooses the device by a part of its name.
"""
import argparse
import json
import math

from support import flags, run

PACKS = ["pack a at Sum:k", "pack b"]
MAPPINGS = {
    "One invocation per element": ["gpu 16 16"],
    "Tiles in shared memory": ["gpu 16 16", *PACKS],
    "4 by 4 elements per invocation": ["jam 4 4 at Sum:i", "gpu 16 16 at /"],
    "Both": ["jam 4 4 at Sum:i", "gpu 16 16 at /", *PACKS],
}


def measure(commands: list[str], size: int) -> tuple[float, str]:
    """The best time of one `bench`, and the device's name."""
    result = run("--json", "matmul.c", *flags("config run-limit 600", *commands, f"bench n={size}"),
                 timeout=3600)
    if result.returncode:
        raise SystemExit(result.stderr)
    reply = json.loads(result.stdout.splitlines()[-1])
    return reply["current"]["least"], reply["device"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    best = dict.fromkeys(MAPPINGS, math.inf)
    device = ""
    for _ in range(options.rounds):
        for name, commands in MAPPINGS.items():
            seconds, device = measure(commands, options.size)
            best[name] = min(best[name], seconds)
    baseline = next(iter(best.values()))
    print(f"| n = {options.size}, on {device} | Edits | ms | GFLOP/s | Speed-up |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name, seconds in best.items():
        edits = ", ".join(f"`{command}`" for command in MAPPINGS[name])
        print(f"| {name} | {edits} | {seconds * 1e3:.0f} | {2e-9 * options.size ** 3 / seconds:.2f} "
              f"| {baseline / seconds:.2f} |")


if __name__ == "__main__":
    main()
