"""Runs the benchmarks named on the command line, or all of them. Each is a bench_NAME function."""

import sys

import events
import features
import files
import memory
import names
import overhead
import runtimes
import screen
import servers
import stacks

for module in (screen, names, stacks, events, files, servers, features, runtimes, overhead, memory):
    for name, bench in vars(module).items():
        if name.startswith("bench_") and (name[6:] in sys.argv[1:] or not sys.argv[1:]):
            print(f"{name[6:]}: {bench.__doc__}", flush=True)
            bench()
