"""Time robusthd beside its peers, and print a Markdown table."""

import argparse
import importlib
import pkgutil

from threadpoolctl import threadpool_limits

from benchmarks import jobs


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the jobs whose names hold all of these")
    words = parser.parse_args().words
    chosen = [
        job
        for module in pkgutil.iter_modules(jobs.__path__)
        for job in importlib.import_module(f"{jobs.__name__}.{module.name}").JOBS
        if all(word in job.name for word in words)
    ]
    for number, job in enumerate(chosen):
        try:
            with threadpool_limits(1):
                row = job.run()
        except RuntimeError as error:  # A peer that is missing or fails costs its row only.
            print(f"| {job.name} | {' '.join(str(error).split())} |")
            continue
        if number == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(row.values()) + " |", flush=True)


main()
