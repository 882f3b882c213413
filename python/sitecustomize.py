"""Prepares each Python that a job starts, which finds this file on its PYTHONPATH.

Any Python at all may load it, so it has no newer syntax, and it imports little.
"""

import os
import sys

if os.environ.get("MUSTER_TASK_DIR"):
    # An image, a module or the job's own script may have named a proxy. The agent is no business
    # of that proxy, and nor is the token that calls to it carry.
    for _name in ("no_proxy", "NO_PROXY"):
        _list = os.environ.get(_name, "")
        if (_list or _name.isupper()) and not {"*", "127.0.0.1"} & set(_list.split(",")):
            os.environ[_name] = (_list + ",127.0.0.1").lstrip(",")

if os.path.isdir(os.environ.get("MUSTER_TMPDIR", "")) and os.environ.get("MUSTER_GPUS"):  # noqa: PTH112
    # A write to this pipe has PyTorch dump its flight recorder. It is named here and not by the
    # agent, since PyTorch fails if a launcher brings it the folder of another node.
    os.environ.setdefault(
        "TORCH_NCCL_DEBUG_INFO_PIPE_FILE", os.environ["MUSTER_TMPDIR"] + "/nccl-dump-"
    )

if os.environ.get("CROSS_RANK") and os.environ.get("MUSTER_VISIBLE_DEVICES"):
    # DeepSpeed's launcher takes a host's slots for its first GPUs, which may be another job's.
    _own = os.environ["MUSTER_VISIBLE_DEVICES"].split(",")
    _slots = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    if not set(_slots) <= set(_own) and set(_slots) <= set(map(str, range(len(_own)))):
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(_own[int(_slot)] for _slot in _slots)

if os.environ.get("MUSTER_PTRACER", "").isdigit():
    # This kernel lets `muster stacks` read a process only if that allows it.
    def _allow_stacks():  # type: () -> None  # noqa: ANN202
        try:
            import ctypes

            pr_set_ptracer = 0x59616D61
            ctypes.CDLL(None).prctl(pr_set_ptracer, ctypes.c_ulong(_supervisor), 0, 0, 0)
        except ImportError:
            pass

    _supervisor = int(os.environ["MUSTER_PTRACER"])
    _allow_stacks()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_allow_stacks)

if os.environ.get("MUSTER_SOURCES") and sys.hexversion >= 0x03080000:
    import _muster_sources

    _muster_sources.install(os.environ["MUSTER_SOURCES"])

# This file hides the environment's own, which is still to run.
_self, _path = sys.modules.pop(__name__), sys.path[:]
_here = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
_hidden = [(_place, _entry) for _place, _entry in enumerate(_path) if _entry.rstrip("/") == _here]
try:
    sys.path[:] = [_entry for _entry in _path if _entry.rstrip("/") != _here]
    if _hidden:
        __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
finally:
    for _place, _entry in _hidden:
        sys.path.insert(_place, _entry)
    sys.modules.setdefault(__name__, _self)
