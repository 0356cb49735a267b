"""A recursion with many short calls, which prints how long it took."""

import json
import time


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def main() -> None:
    began = time.perf_counter_ns()
    fibonacci(36)
    print(json.dumps({"ns": time.perf_counter_ns() - began}), flush=True)


main()
