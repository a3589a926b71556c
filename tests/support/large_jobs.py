"""The figures of a synthetic job of many nodes."""


from support.records import frame

RANKS_PER_NODE = 100
FUNCTIONS = 20
SITES = 40
PEERS = 6
FRAMES = [frame("/home/user/app/solver.c", 10 + site, f"step_{site}") for site in range(SITES)]


def figures(bits):
    sizes = {"count": 20, "time_ns": 28, "min_ns": 9, "max_ns": 22, "bytes_sent": 32}
    return {name: bits(size) for name, size in sizes.items()}


def node_profile(bits):
    def histogram():
        return [8, *(bits(12) for _ in range(8))]

    return {
        "calls": [
            {
                "name": f"MPI_Call_{number}",
                "class_name": "p2p",
                "latency_ns": histogram(),
                "message_bytes": histogram(),
                **figures(bits),
            }
            for number in range(FUNCTIONS)
        ],
        "sites": [
            {"call": f"MPI_Call_{site % FUNCTIONS}", "stack": site, **figures(bits)}
            for site in range(SITES)
        ],
        "peers": [{"rank": peer, "messages": bits(20), "bytes": bits(32)} for peer in range(PEERS)],
    }
