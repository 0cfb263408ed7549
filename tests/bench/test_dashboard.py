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


def test_a_planted_slow_start_and_one_slow_answer_of_a_real_dashboard_are_reported(planted):
    results, misses = planted(ONE_SLOW_ANSWER, "dashboard", "--nodes=5", "--readings=5000")
    assert {"fleet", "weather", "map", "security", "performance"} <= results.keys()
    assert results["start"] >= 3
    assert results["security"] >= 2
    assert misses == {page for page, seconds in results.items() if seconds > 0.5} - {"start"}
