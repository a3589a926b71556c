"""The task pages' commands work as typed, and print what the pages show."""

import re

import pytest

from support.manual import DOCS, run_steps, shown_steps

# What does not depend on timing. Each must be both on the page and in the real output.
FACTS = {
    "first-profile": [
        r"heat: 399943\nmpitrace: \./heat\n",
        r"Status +complete\n",
        r"MPI_Sendrecv +[\d.~%]+ +8,000 ",
        r"MPI_Sendrecv +31\.2 KiB +31\.2 KiB ",
    ],
    "slow-job": [
        r"primes: 283146\n",
        r"MPI_Allreduce at primes\.c:26 in main",
        r"primes\.c:11 in is_prime",
        r"MPI_Allreduce +MPI_COMM_WORLD .* rank 1, ",
    ],
    "hung-job": [
        r"ranks 0-1 in MPI_Recv at stuck\.c:11 in main\n.* from rank 1, tag 42, on MPI_COMM_WORLD",
        r"(?s)(Deadlock: ranks 0-1 can never go on\. Cycle: 0 -> 1 -> 0\.\n.*){2}",
        r"(?m)^124$",
    ],
    "leaks-and-buffers": [
        r"10 × datatype made by MPI_Type_contiguous on ranks 0-1\n.*careless\.c:13 in exchange",
        r"10 × receive_buffer_read on ranks 0-1\n.*\n.*careless\.c:18 in exchange",
        r"Loads and stores watched: +100\.0% of buffers, 100\.0% of their bytes",
        r"(?m)^3$",
        r"Suppressed +10 leaks, 0 findings",
    ],
    "scaling-and-ci": [
        r"Strong scaling from 1 to 2 ranks: \./heat",
        r"MPI_Allreduce, calls +200 +2,000\n",
        r"(?m)^3$",
    ],
    "without-root": [
        r"limited +run +with the agent alone",
        r"no +attach +it needs probes",
        r"2 ranks on 1 host, Open MPI\n +Status +complete\n",
    ],
    "cluster": [r" demo .* 2 +1 .* \./heat\n", r'user="demo",function="MPI_Sendrecv"\} \d+\n'],
    "other-tools": [r"##IPMv2\.0\.6#", r"#   MPI +: +8404 +4202 +4202 +4202\n"],
}


def test_every_task_page_is_run():
    assert sorted(page.stem for page in DOCS.glob("*.md")) == sorted(FACTS)


@pytest.mark.parametrize("name", FACTS)
def test_a_task_page(name):
    page = DOCS / f"{name}.md"
    shown, real = shown_steps(page), run_steps(page)
    for step, following in zip(real, [*real[1:], real[-1]]):
        assert step.status == 0 or following.command == "echo $?", step
    for steps in shown, real:
        text = "".join(step.output for step in steps)
        assert [fact for fact in FACTS[name] if not re.search(fact, text)] == [], text
