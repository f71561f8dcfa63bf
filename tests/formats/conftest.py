import multiprocessing
import os
import sys

import psutil
import pytest


@pytest.fixture
def capped():
    """Runs a check in a copy of this process, with 500 MB more memory and some seconds of CPU."""
    if sys.platform != "linux":
        pytest.skip("the caps need Linux")
    import resource

    def run(check, seconds=5):
        def child():
            # FFmpeg starts a thread a core, and each reserves memory of its own.
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            memory = psutil.Process().memory_info().vms + 500_000_000
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            try:
                check()
            except pytest.fail.Exception as failure:
                sys.exit(str(failure))

        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join(20 * seconds)
        process.kill()
        assert process.exitcode == 0, "see its stderr; -9 is the cap on time, and -11 a crash"

    return run
