"""Road networks and crowds at the command line, and in reports."""

import csv

import pytest

from hannan import games, report


def test_a_network_finds_its_trips_and_exports_its_flows(hannan, folder):
    answer = hannan.json("solve", "town_links.csv", "--no-check", "--flows", "flows.csv")
    rows = list(csv.DictReader((folder / "flows.csv").read_text().splitlines()))
    assert [float(row["flow"]) for row in rows] == answer["flows"]
    assert answer["total"] == pytest.approx(sum(float(row["flow"]) * float(row["time"]) for row in rows))
    (folder / "town_links.csv").rename("streets.csv")
    hannan("convert", "streets.csv", "town.json", "--trips", "town_trips.csv")
    assert hannan.json("solve", "town.json", "crossing.json", "--no-check")["results"][0]["total"] == answer["total"]
    bounds = hannan.json("bounds", "town.json", "--no-check")
    assert bounds["price_of_anarchy"] == pytest.approx(answer["total"] / bounds["optimum"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve town_links.csv --flows town_trips.csv", "--flows: would overwrite the input"),
        ("solve town_links.csv --flows flows.pdf", "--flows: must end in"),
        ("solve town_links.csv --algorithm mw", "--algorithm: does not apply"),
        ("solve town_links.csv --toll-factor -1", "--toll-factor: must be at least 0"),
        ("solve crossing.json --flows flows.csv", "--flows: applies only to a single road network"),
        ("bounds crossing.json --trips town_trips.csv", "--trips: applies only to a road network"),
        ("logit town_links.csv", "holds a road network"),
    ],
)
def test_a_slip_is_refused_before_any_work(hannan, line, message):
    assert message in hannan(*line.split(), code=2).stderr


def test_a_crowd_is_shown_by_group_and_can_be_verified(hannan):
    shown = " ".join(hannan("bounds", "commute.json", "--no-check", "--out", "range.json").stdout.split())
    assert "ranges from 8,106.2 to 8,360" in shown
    assert "car 200 38 " in shown
    assert "lorry 20 38 " in shown
    hannan("verify", "commute.json", "range.json", "--end", "lowest")


def test_reports_have_a_map_only_with_coordinates():
    found = games.bounds(games.read("town_links.csv"))
    plots = report.plots(found)
    assert list(plots) == ["map", "congestion", "tolls", "changes"]
    assert len(plots["map"].axes[0].collections[0].get_segments()) == 20
    assert report.tables(found)["links"]["optimal_toll"].tolist() == found.tolls.tolist()
    page = report.html(games.solve(games.network([("<i>", "$b$", 1, 1), ("<i>", "$b$", 2, 1)], {("<i>", "$b$"): 3})))
    assert "&lt;i&gt; → $b$" in page
    assert "<i>" not in page
    assert "The traffic<" not in page


def test_a_crowds_tables_go_by_group():
    tables = report.tables(games.solve(games.read("commute.json"), select="best"))
    assert tables["groups"]["group"].tolist() == ["car", "lorry"]
    assert tables["counts"].eval("probability * players").sum() == pytest.approx(220)
