"""Sets what a node sees of its GPUs, through tests/agent/discovery/nvml_stand_in.cc."""

from faults import built_aid, replace_text


class Driver:
    """What the stand-in for NVIDIA's driver reports: at first, two sound and idle GPUs."""

    def __init__(self, path):
        self._path = path
        self.env = {
            "LD_LIBRARY_PATH": str(built_aid("nvml")),
            "NVML_STAND_IN_STATE": str(path),
            "CUDA_VISIBLE_DEVICES": "0,1",
        }
        self.report()

    def report(self, *facts):
        replace_text(self._path, "\n".join(["count 2", *facts, ""]))
