from asconlink_node.link.send_window import SendWindow


def fill(window, first, now):
    sequence = first
    while window.has_room:
        window.add(sequence, f"payload {sequence}", now)
        sequence += 1
    return range(first, sequence)


def test_acks_grow_the_window_until_one_place_of_32_is_left():
    window, sizes, sent = SendWindow(), [], range(0)
    for _ in range(5):
        sent = fill(window, sent.stop, 0)
        sizes.append(len(sent))
        window.acknowledge([sent], 0.01)
    assert sizes == [4, 8, 16, 31, 31]


def test_a_timeout_doubles_the_next_one_and_shrinks_the_window():
    window, now, waits, sizes, sent = SendWindow(), 0, [], [], range(0)
    for _ in range(7):
        sent = fill(window, sent.stop, now)
        assert window.expire(window.deadline - 0.001) == []
        waits.append(window.deadline - now)
        now = window.deadline
        sizes.append(len(window.expire(now)))
    assert waits == [1, 2, 4, 8, 16, 30, 30]
    assert sizes == [4, 1, 1, 1, 1, 1, 1]


def test_a_late_ack_counts_once_and_teaches_the_timeout():
    window = SendWindow()
    window.add(0, "slow", 0)
    assert window.expire(1) == ["slow"]
    assert window.acknowledge([range(1)], 6) == [(0, "slow", 1)]
    assert window.acknowledge([range(2**62)], 7) == []
    window.add(1, "next", 10)
    assert window.expire(17) == []


def test_slow_acks_shrink_the_window():
    window = SendWindow()
    window.acknowledge([fill(window, 0, 0)], 0.1)
    window.acknowledge([range(4, fill(window, 4, 1).stop - 3)], 2.5)
    window.acknowledge([range(100)], 2.5)
    assert len(fill(window, 100, 3)) == 1
