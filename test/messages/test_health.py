from hpe_ros.messages.health import ERROR, OK, Health
from hpe_ros.messages.rate_check import RateCheck


def test_the_log_says_once_that_a_problem_has_passed():
    log = []
    health = Health(lambda *line: log.append(line))
    health.problem("runs out", ERROR, "It is dark. Turn the light on.", seconds=0)
    health.problem("cleared", ERROR, "No images.")
    health.problem("never logged", ERROR, "Loading.", logged=False)
    health.problem("unwatched", ERROR, "No depth.")
    del log[:]
    health.clear("cleared", "cleared", "never logged")
    health.forget("unwatched")
    assert health.summary()[0] == OK
    assert log == [(OK, "Passed: No images.")]
    health.result(0, 0, 0)
    assert [health.summary()[0] for _ in range(2)] == [OK, OK]
    assert log == [(OK, "Passed: No images."), (OK, "Passed: It is dark.")]


def test_a_low_rate_is_a_warning_and_one_gap_or_a_loop_is_not():
    def warns(stamps):
        check = RateCheck()
        return any(check.check(stamp) for stamp in stamps)

    assert warns([0, 0.5, 1, 1.5])
    assert not warns([index / 3 for index in range(9)])
    assert not warns([0, 0.1, 0.2, 9, 9.1, 9.2, 0, 0.1])
