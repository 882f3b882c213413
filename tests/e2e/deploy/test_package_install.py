"""What `cmake --install` leaves, which is also what the packages hold."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import shell


def test_an_installed_tree_runs_jobs_with_its_own_parts(tmp_path, monkeypatch, start_cluster):
    build, prefix = Path(shutil.which("muster")).parents[1], tmp_path / "prefix"
    subprocess.run(
        ["cmake", "--install", build, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL
    )
    others = [each for each in os.get_exec_path() if each != str(build / "bin")]
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([str(prefix / "bin"), *others]))
        patch.delenv("PYTHONPATH")
        cluster = start_cluster()
        (cluster.folder / "job.sh").write_text(
            "#!/bin/sh\n#SBATCH -n 1\nsrun sh -c 'command -v srun'\n"
        )
        slurm_job = cluster.complete("job.sh")
        import_it = f"{sys.executable} -c 'import muster; print(muster.__file__)'"
        python_job = cluster.complete(*shell(import_it))

    assert cluster.logs(slurm_job).decode().endswith(f"{prefix}/libexec/muster/slurm/srun\n")
    assert cluster.logs(python_job).decode() == f"{prefix}/share/muster/python/muster/__init__.py\n"
    assert "trainer" in cluster.nodes()["node-1"]["runtimes"]
