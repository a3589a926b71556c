"""The size of the HTML report of 10,000 ranks, and how long Chromium takes to show it."""

import random
import time

from harness import REPETITIONS, heading, scratch, show
from support.browser import chromium, open_page, write_page
from support.large_jobs import FRAMES, RANKS_PER_NODE, node_profile
from support.records import SECOND, rank, write_record

RANKS = 10_000
EPOCHS = 100
PEERS = 26
UNTIL_PAINTED = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def busy_rank(number, profile, chance):
    """Its peers are scattered, so that every cell of the heat map is in use."""
    mpi_ns = [chance.randrange(SECOND // 2) for _ in range(EPOCHS)]
    peers = [
        {"rank": peer, "messages": chance.getrandbits(20), "bytes": chance.getrandbits(32)}
        for peer in chance.sample(range(RANKS), PEERS)
    ]
    used = ("user_ns", "system_ns", "peak_memory_bytes", "read_bytes", "written_bytes")
    return rank(
        number,
        **{**profile, "peers": peers},
        host=f"node{number // RANKS_PER_NODE}",
        start_unix_ns=SECOND,
        wall_ns=EPOCHS * SECOND,
        mpi_ns=sum(mpi_ns),
        series={"epoch_ns": SECOND, "wall_ns": [SECOND] * EPOCHS, "mpi_ns": mpi_ns},
        resources={"known": True, **{name: chance.getrandbits(36) for name in used}},
    )


def write_job(folder):
    chance = random.Random(1)
    profile = node_profile(chance.getrandbits)
    folder.mkdir()
    for first in range(0, RANKS, RANKS_PER_NODE):
        ranks = [busy_rank(n, profile, chance) for n in range(first, first + RANKS_PER_NODE)]
        write_record(folder / f"{first}.mpitrace", ranks, size=RANKS, frames=FRAMES)
    return folder


def opening_s(driver, page):
    driver.get("about:blank")
    started = time.monotonic()
    open_page(driver, page)
    driver.execute_async_script(UNTIL_PAINTED)
    return time.monotonic() - started


def main():
    heading(f"The HTML report of {RANKS:,} ranks")
    with scratch() as folder:
        page = write_page(write_job(folder / "job"))
        show("Size", [page.stat().st_size / 1e6], " MB", at_most=10)
        with chromium() as driver:
            times = [opening_s(driver, page) for _ in range(REPETITIONS)]
        show("Until the page is painted", times, " s", at_most=2)


if __name__ == "__main__":
    main()
