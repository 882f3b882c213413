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
