"""Runs a script under torch.profiler, and then prints how many kernels that saw."""

import runpy
import sys

from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

sys.argv = sys.argv[1:]
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    runpy.run_path(sys.argv[0], run_name="__main__")
on_gpu = [event.name for event in profiler.events() if event.device_type == DeviceType.CUDA]
print("kernels", sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu))
