from jamedge.hub.storage.queries import iterate_report_pages


def test_pagination_returns_every_report_once(any_fleet, monkeypatch):
    monkeypatch.setattr("jamedge.hub.storage.queries._PAGE_SIZE", 4)
    any_fleet.store_packets(any_fleet.simulate_jammer(any_fleet.now_s, 3))
    assert len({(row["device"], row["sequence"]) for row in any_fleet.get_reports()}) == 21
    assert len(any_fleet.get_reports()) == 21
    pages = iterate_report_pages(
        any_fleet.database, since_s=any_fleet.now_s + 1, until_s=any_fleet.now_s + 9
    )
    assert [len(page) for page in pages] == [4, 4, 4, 2]
