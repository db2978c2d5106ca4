from datetime import timedelta


def test_a_time_always_has_its_fraction_so_that_times_sort_as_text(sqlite_server):
    api, clock = sqlite_server.client(), sqlite_server.clock
    clock.freeze()
    for microsecond in (0, 120_000):
        clock.set(clock().replace(microsecond=microsecond) + timedelta(seconds=1))
        created = api.one("mutation { conversationCreate(input: {}) { conversation { createdAt } } }")
        assert created["conversation"]["createdAt"] == f"{clock():%Y-%m-%dT%H:%M:%S.%f}+00:00"
