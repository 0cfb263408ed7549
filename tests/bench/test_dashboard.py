import pytest

ONE_SLOW_ANSWER = """
if running("dashboard"):
    import flask
    paths = []

    def delay(app, request, *_):
        paths.append(request["PATH_INFO"])
        if paths[-1] == "/data/security" and paths.count(paths[-1]) == 3:
            time.sleep(2)

    before(flask.Flask, "wsgi_app", delay)
    time.sleep(3)
"""
SLOW_ROLLUPS = """
if running("gateway"):
    from asconlink_gateway.store.blocks import changes
    before(changes, "add", lambda database, intake: burn(0.001 * len(intake)))
"""


@pytest.mark.parametrize(
    ("part", "prefix"),
    [("sqlite", ""), pytest.param("postgres", "PostgreSQL: ", marks=pytest.mark.system("PostgreSQL"))],
)
def test_a_planted_slow_start_and_one_slow_answer_of_a_real_dashboard_are_reported(planted, part, prefix):
    results, misses = planted(ONE_SLOW_ANSWER, "dashboard", f"--parts={part}", "--nodes=5", "--readings=5000")
    assert {prefix + page for page in ("fleet", "weather", "map", "security", "performance")} <= results.keys()
    assert results[f"{prefix}start"] >= 3
    assert results[f"{prefix}security"] >= 2
    assert misses == {page for page, seconds in results.items() if seconds > 0.3}


@pytest.mark.long
@pytest.mark.system("Mosquitto")
def test_planted_cpu_time_in_the_rollups_is_reported(planted):
    _, misses = planted(SLOW_ROLLUPS, "dashboard", "--parts=rollups", "--frames=25000")
    assert misses == {"single_rollup_ratio", "packed_rollup_ratio"}
