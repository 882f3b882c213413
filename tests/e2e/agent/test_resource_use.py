"""The CPU, memory and GPU use that is recorded for every job."""

from attempts import wait_for_job
from gpu_driver import Driver
from harness import assert_mentions, eventually, python, shell

MIB = 1 << 20
GIB = 1 << 30


def usages(shown):
    return [task["usage"] for task in shown["attempts"][-1]["tasks"]]


def test_cpu_time_and_peak_memory_include_children_and_outlast_the_job(cluster):
    script = """
        import os, time
        if os.fork() == 0:
            held = b"x" * (200 << 20)
            while time.process_time() < 0.5:
                pass
        else:
            os.wait()
    """
    busy, quiet = cluster.submit(*python(script)), cluster.submit("--", "true")

    [much], [little] = usages(cluster.wait(busy)), usages(cluster.wait(quiet))

    assert little["cpu_seconds"] < 0.45 <= much["cpu_seconds"]
    assert little["peak_memory_bytes"] < 100 * MIB
    assert 200 * MIB <= much["peak_memory_bytes"] < 300 * MIB
    assert_mentions(cluster.cli("show", busy).out, "CPU time", "MiB of memory")


def test_curves_of_use_show_while_the_job_runs_and_are_not_among_its_metrics(cluster, gate):
    script = f"""
        import os
        held = b"x" * (100 << 20)
        while os.path.exists({str(gate.path)!r}):
            pass
    """
    job = cluster.submit("--gpus", 1, *python(script))

    def peak(name):
        return max((value for _, value in cluster.curves(job, "--usage").get(name, [])), default=0)

    eventually(lambda: peak("memory_bytes") >= 100 * MIB and peak("cpus") > 0.05, "readings")
    assert usages(cluster.show(job))[0]["peak_memory_bytes"] >= 100 * MIB
    gate.open()

    [used] = usages(cluster.wait(job))
    assert peak("cpus") < 2
    assert cluster.curves(job, "--usage").keys() == {"cpus", "memory_bytes"}
    assert used["gpus"] == [], "fake GPUs have no readings"
    assert cluster.curves(job) == {}
    assert_mentions(cluster.cli("metrics", job, "--usage").out, "cpus", "memory")


def test_each_node_of_a_job_has_curves_of_its_own(cluster, gate):
    job = cluster.submit("--nodes", 2, *shell(gate.shell))
    names = {f"node-{n}/{what}" for n in (1, 2) for what in ("cpus", "memory_bytes")}

    eventually(lambda: cluster.curves(job, "--usage").keys() == names, "both nodes' readings")


def test_show_points_out_the_gpu_that_sat_idle_and_not_the_busy_one(site, tmp_path, gate):
    driver = Driver(tmp_path / "driver")
    driver.report("busy 0 90", "busy 1 2")
    site.start_scheduler()
    site.add_node("box", fake_gpus=0, env=driver.env)
    brief = site.complete("--gpus", 2, "--", "true")
    job = site.submit("--gpus", 2, *shell(gate.shell))
    site.wait_until_running(job)

    def any_is_idle(shown):
        return any(gpu["idle"] for gpu in (usages(shown)[0] or {}).get("gpus", []))

    wait_for_job(site, job, any_is_idle, "to have an idle GPU")
    gate.open()

    [used] = usages(site.wait(job))
    facts = [(gpu["index"], round(gpu["utilization"], 2), gpu["idle"]) for gpu in used["gpus"]]
    assert facts == [(0, 0.9, False), (1, 0.02, True)]
    assert used["gpus"][0]["peak_memory_bytes"] == GIB
    printed = site.cli("show", job).out
    [remark] = [line for line in printed.splitlines() if "idle" in line]
    assert_mentions(remark, "GPU 1")
    assert_mentions(printed, "90%")
    curves = site.curves(job, "--usage")
    assert len(curves["gpu1"]) >= 5
    assert {value for _, value in curves["gpu0"]} == {0.9}
    assert {value for _, value in curves["gpu1_memory_bytes"]} == {GIB}
    assert "idle" not in site.cli("show", brief).out, "too few readings to tell"
