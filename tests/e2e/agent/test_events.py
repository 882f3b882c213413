"""What a job appends to $MUSTER_EVENTS, and `muster metrics`."""

from harness import assert_mentions, eventually, shell

REPORT = shell('cat events >> "$MUSTER_EVENTS"')


def points(*pairs):
    return [{"step": step, "value": value} for step, value in pairs]


def test_metrics_and_parameters_are_shown(cluster, folder):
    (folder / "events").write_text(
        '{"params": {"lr": 0.01}}\n'
        '{"step": 1, "metrics": {"loss": 0.5, "accuracy": 0.75}}\n'
        '{"step": 120, "metrics": {"loss": 0.25}}\n'
    )
    job = cluster.submit(*REPORT)
    cluster.wait(job)

    assert cluster.json("metrics", job) == {
        "loss": points((1, 0.5), (120, 0.25)),
        "accuracy": points((1, 0.75)),
    }
    assert_mentions(cluster.cli("metrics", job).out, "loss", "0.25", "accuracy", "lr", "0.01")


def test_metrics_show_while_the_job_runs_and_a_half_written_line_waits(cluster, gate):
    script = f"""
        exec >> "$MUSTER_EVENTS"
        printf '{{"step": 1, "metrics": {{"loss": 2}}}}\\n{{"step": 2, "metr'
        {gate.shell}
        printf 'ics": {{"loss": 1}}}}\\n'
    """
    job = cluster.submit(*shell(script))

    assert eventually(lambda: cluster.json("metrics", job), "a metric") == {"loss": points((1, 2))}
    assert cluster.cli("metrics", job).err == ""
    gate.open()
    cluster.wait(job)
    assert cluster.json("metrics", job) == {"loss": points((1, 2), (2, 1))}


def test_nan_and_infinities_are_kept_and_the_json_stays_valid(cluster, folder):
    values = ["NaN", "Infinity", "-Infinity"]
    (folder / "events").write_text(
        "".join(f'{{"step": 1, "metrics": {{"is {value}": {value}}}}}\n' for value in values)
    )
    job = cluster.submit(*REPORT)
    cluster.wait(job)

    assert cluster.json("metrics", job) == {f"is {value}": points((1, value)) for value in values}


def test_unreadable_lines_are_skipped_with_a_warning_and_the_last_needs_no_newline(cluster, folder):
    (folder / "events").write_bytes(
        b'{"step": 1, "metrics": {"loss": 3}}\n'
        b"loss went down\n"
        b'{"step": 2, "metrics": {"\xff\x00": 2}}\n'
        + b"[" * 100_000
        + b'\n{"step": 3, "metrics": {"loss": 1}}'
    )
    job = cluster.submit(*REPORT)
    cluster.wait(job)

    assert cluster.json("metrics", job) == {"loss": points((1, 3), (3, 1))}
    assert_mentions(cluster.cli("metrics", job).err, "line 2")


def test_long_series_arrives_whole_and_in_order(cluster):
    job = cluster.submit(
        *shell("""
            seq 50000 | sed 's/.*/{"step": &, "metrics": {"n": &}}/' >> "$MUSTER_EVENTS"
        """)
    )
    cluster.wait(job)

    assert cluster.json("metrics", job) == {"n": points(*((n, n) for n in range(1, 50_001)))}


def test_resumed_attempt_replaces_the_steps_that_it_repeats(cluster, folder):
    def losses(*pairs):
        return "".join(f'{{"step": {s}, "metrics": {{"loss": {v}}}}}\n' for s, v in pairs)

    first = losses((90, 1), (100, 1), (100, 1.5), (110, 1), (120, 1), (130, 1))
    (folder / "1").write_text(first + '{"step": 100, "metrics": {"accuracy": 0.5}}\n')
    (folder / "2").write_text(losses((110, 2), (120, 2), (120, 2.5), (130, 2), (140, 2)))
    script = 'cat "$MUSTER_ATTEMPT" >> "$MUSTER_EVENTS"; [ "$MUSTER_ATTEMPT" = 2 ]'
    job = cluster.submit("--retries", 1, *shell(script))
    cluster.wait(job)

    kept = points((90, 1), (100, 1), (100, 1.5))
    assert cluster.json("metrics", job) == {
        "loss": kept + points((110, 2), (120, 2), (120, 2.5), (130, 2), (140, 2)),
        "accuracy": points((100, 0.5)),
    }


def test_attempt_that_reports_nothing_replaces_nothing(cluster, folder):
    (folder / "1").write_text('{"step": 1, "metrics": {"loss": 3}}\n')
    job = cluster.submit(
        "--retries", 1, *shell('cat "$MUSTER_ATTEMPT" >> "$MUSTER_EVENTS"; exit 1')
    )
    cluster.wait(job, status=1)

    assert cluster.json("metrics", job) == {"loss": points((1, 3))}


def test_job_without_events_has_no_metrics(cluster):
    job = cluster.submit("--", "true")
    cluster.wait(job)

    assert cluster.json("metrics", job) == {}
