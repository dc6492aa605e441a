"""Execution of one job per station in a process pool, with the output in station order."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from jamedge.core.errors import InputError
from jamedge.sources.stations import Station

Job = Callable[[Station | str, TextIO], None]


def run_jobs(sources: Sequence[Station | str], job: Job) -> None:
    """Call `job(source, output)` for each source, and print a warning for each `InputError`.

    Raises:
        InputError: `job` failed for every source.
    """
    if len(sources) == 1:
        job(sources[0], sys.stdout)
        return
    # Imported here, because one station is the common case and should start quickly.
    import shutil
    from concurrent.futures import ProcessPoolExecutor
    from tempfile import TemporaryDirectory

    from tqdm import tqdm

    error_messages = []
    worker_count = min(len(sources), os.cpu_count() or 1)
    with TemporaryDirectory() as directory, ProcessPoolExecutor(worker_count) as pool:
        output_paths = [Path(directory, str(index)) for index in range(len(sources))]
        results = pool.map(_run_job_to_file, [job] * len(sources), sources, output_paths)
        progress = tqdm(results, total=len(sources), unit="station", disable=None, leave=False)
        for error_message, output_path in zip(progress, output_paths, strict=True):
            if error_message:
                error_messages.append(error_message)
            with output_path.open(encoding="utf-8") as output, tqdm.external_write_mode():
                shutil.copyfileobj(output, sys.stdout)
            output_path.unlink()
    if len(error_messages) == len(sources):
        raise InputError(
            f"none of the {len(sources)} inputs could be read; first error: {error_messages[0]}"
        )
    for error_message in error_messages:
        print(f"jamedge: skipped {error_message}", file=sys.stderr)


def _run_job_to_file(job: Job, source: Station | str, output_path: Path) -> str:
    """Return the message of the job's `InputError`, or an empty string on success."""
    with output_path.open("w", encoding="utf-8") as output:
        try:
            job(source, output)
        except InputError as error:
            return str(error)
    return ""
