"""Several jobs under one tracer, whose start takes longer than most of them."""

import shlex

from support.tracing import Traced, trace


def trace_each(folder, commands, env, options=()):
    """Runs each of a dictionary's commands in a folder of its name, and gives a Traced for each."""
    script = ["set -e"]
    for name, command in commands.items():
        (folder / name).mkdir(parents=True)
        script.append(f"(cd {name} && {shlex.join(map(str, command))} >stdout)")
    whole = trace(folder, ["sh", "-c", "\n".join(script)], env, ["--report", "none", *options])
    records = [whole.record, *(folder / f"job.{n}.mpitrace" for n in range(2, len(commands) + 1))]
    return {
        name: Traced(0, (folder / name / "stdout").read_text(), whole.stderr, record)
        for name, record in zip(commands, records)
    }
