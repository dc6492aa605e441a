"""Coverage-guided fuzzing: python -m tests.fuzz.fuzz TARGET DIRECTORY [SECONDS]

Requires `pip install atheris`. DIRECTORY stores the corpus and any failing input. An input fails
if it takes 20 s or 600 MB of memory. Add each finding, minimised, to test_findings.py.
"""

import os
import sys
from pathlib import Path

import atheris
from atheris.import_hook import HookManager

# Tracing comparisons guides the fuzzer, but atheris never frees their results. The RINEX reader
# compares whole arrays, which would exceed the memory limit, so it uses branch coverage only.
with HookManager({"jamedge"}, set(), True, trace_dataflow=sys.argv[1] != "rinex"):
    from importlib import import_module
    from pkgutil import walk_packages

    import jamedge.formats
    import jamedge.report.packet_file

    # Formats are imported lazily, and only modules imported in this block are instrumented.
    for module in walk_packages(jamedge.formats.__path__, "jamedge.formats."):
        import_module(module.name)

from tests.fuzz import seeds
from tests.fuzz.targets import TARGETS


def main(name, directory, seconds="600"):
    corpus = Path(directory, name)
    corpus.mkdir(parents=True, exist_ok=True)
    data = Path(os.environ.get("JAMEDGE_DATA", "../shared/data"))
    inputs = [*seeds.generate_seeds(name), *seeds.slice_recordings(name, data)]
    for index, seed in enumerate(inputs):
        (corpus / f"seed-{index}").write_bytes(seed)
    options = {
        "max_total_time": seconds,
        "max_len": seeds.MAX_BYTES,
        "timeout": 20,
        "rss_limit_mb": 600,
        "artifact_prefix": f"{corpus}-",
        "print_final_stats": 1,
    }
    flags = [f"-{option}={value}" for option, value in options.items()]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], TARGETS[name])
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
