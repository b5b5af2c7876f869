"""Runs one job of the benchmark in a peer library: python -m peers TOPIC.JOB FOLDER."""

import sys
from importlib import import_module
from pathlib import Path

from case import Case

topic, job = sys.argv[1].split(".")
case = Case.open(Path(sys.argv[2]))
case.save("answer", getattr(import_module(f"peers.{topic}"), job)(case))
print(Path("/proc/self/status").read_text())
