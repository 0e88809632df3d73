"""Stands in for your system and its suite. As a script, it prints its answers as JSONL."""

import json


def answers():
    return [
        {"id": f"sum-{n}", "input": f"What is {n} + {n + 7}?", "output": f"It is {2 * n + 7}."}
        for n in range(40)
    ]


if __name__ == "__main__":
    for case in answers():
        print(json.dumps(case))
