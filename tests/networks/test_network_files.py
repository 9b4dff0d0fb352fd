"""Networks from TNTP, tables, JSON and Python, and their flows as a table."""

import csv
import dataclasses

import pandas
import pytest

from hannan import games
from hannan.errors import InvalidInput
from tests.service.samples import assert_same

FILES = {
    "x_net.tntp": """<NUMBER OF ZONES> 2
<NUMBER OF NODES> 4
<FIRST THRU NODE> 3
<NUMBER OF LINKS> 5
<END OF METADATA>

~ init_node term_node capacity length free_flow_time b power speed toll link_type ;
1 3 10 2 1 0.15 4 0 0 1 ;
1 4 20 3 2 0.15 4 0 5 1 ;
3 2 10 2 0 0 0 0 0 1 ;
4 2 20 1 1 1e-3 2.5 0 0 1 ;
3 4 5 1 1 0.15 4 0 0 1;
""",
    "x_trips.tntp": "<NUMBER OF ZONES> 2\n<TOTAL OD FLOW> 32.5\n<END OF METADATA>\n\n"
    "Origin 1\n1 : 2.5; 2 : 30;\nOrigin 2\n1:0\n",
    "x_node.tntp": "node X Y ;\n1 0 0 ;\n2 2 0 ;\n3 1 1 ;\n",
    "y_links.csv": "from,to,time,capacity\nMill,Quay,2,10\nMill,Ford,1.5,5\nFord,Quay,1,\n",
    "y_trips.csv": "from,to,trips\nMill,Quay,30\nFord,Quay,2.5\n",
}
LINKS, DEMAND = (
    [("Mill", "Quay", 2, 10), ("Mill", "Ford", 1.5, 5), ("Ford", "Quay", 1)],
    [("Mill", "Quay", 30), ("Ford", "Quay", 2.5)],
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads the network that a file is part of, after replacing some of that file."""
    monkeypatch.chdir(tmp_path)

    def read(name, old="", new="", **options):
        for each, text in (FILES | {name: FILES[name].replace(old, new) if name in FILES else new}).items():
            (tmp_path / each).write_text(text, newline="")
        return games.read_network("x_net.tntp" if name[0] == "x" else "y_links.csv", **options)

    return read


def test_tntp_is_read_with_its_trips_and_nodes(read):
    roads = read("x_net.tntp", "<END", "<DISTANCE FACTOR> 0.5\n<END", toll_factor=2)
    assert (roads.title, roads.nodes.terminals.tolist(), roads.links.heads.tolist()) == ("x", [0, 1], [2, 3, 1, 1, 3])
    assert (roads.links.charges.tolist(), roads.links.powers.tolist()) == ([1, 11.5, 1, 0.5, 0.5], [4, 4, 0, 2.5, 4])
    assert (roads.demand.trips.tolist(), roads.nodes.coordinates[2].tolist()) == ([2.5, 30], [1, 1])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("x_net.tntp", "\n", "\r\n"),
        ("x_net.tntp", ".", ","),
        ("x_net.tntp", "<NUMBER OF ZONES>", "\ufeffMy town\n<number of zones>"),
        ("x_net.tntp", "~ init_node", "init_node"),
        ("x_net.tntp", "FIRST THRU NODE", "First_through_node"),
        ("x_trips.tntp", "Origin 1\n", "ORIGIN 1 "),
        ("y_links.csv", "capacity\nMill,Quay,2,10", "capacity,link_type,direction\nMill,Quay,2,10,a,1"),
        ("y_links.csv", ",", ";"),
        ("y_links.csv", "from,to,time,capacity", "Roads\n\nInit node,Term node,Free flow time (min),Cap"),
        ("y_links.csv", "Ford,Quay", "ford , QUAY"),
        ("y_trips.csv", FILES["y_trips.csv"], ",Mill,Quay\nMill,-,30\nFord,0,2.5\n"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(read, name, old, new):
    assert_same(read(name, old, new), read(name))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("x_net.tntp", "1 4 20 3 2", "1 4 20 3 -2", "x_net.tntp: line 9: the free-flow time must be at least 0"),
        ("x_net.tntp", "3 4 5", "3 7 5", "x_net.tntp: line 12: there is no node 7"),
        ("x_net.tntp", "3 4 5", "3 4 0", "line 12: the capacity must be above 0"),
        ("x_net.tntp", "3 4 5", "3 4 five", "line 12: must be a number"),
        ("x_net.tntp", "3 4 5 1", "3 4 5", "line 12: has 9 entries"),
        ("x_net.tntp", "LINKS> 5", "LINKS> 6", "line 4: says 6 links, but the file has 5"),
        ("x_net.tntp", "NODES> 4", "NODES> 5", "line 2: says 5 nodes"),
        ("x_net.tntp", "NODES> 4", "NODES> 1e15", "line 2: .* the limit"),
        ("x_net.tntp", "NODE> 3", "NODE> 5", "x_trips.tntp: line 6: no route leads from node 1 to node 2"),
        ("x_net.tntp", "1e-3 2.5", "1e-3 2500", "line 11: if all 32.5 trips"),
        ("x_trips.tntp", "2.5; 2 : 30;\nOrigin 2\n1:0", "0; 2 : 30;\nOrigin 2\n1:2.5", "line 8: no route"),
        ("x_net.tntp", "THRU NODE>", "THRU NODE", "line 3: has a tag with no closing"),
        ("x_net.tntp", "THRU", "THUR", "line 3: <FIRST THUR NODE> is not read here"),
        ("x_trips.tntp", "<END", "<TOLL FACTOR> 2\n<END", "x_trips.tntp: line 3: <TOLL FACTOR> is not read here"),
        ("x_trips.tntp", "2 : 30", "2 : 31", "x_trips.tntp: line 2: says 32.5 trips in all"),
        ("x_trips.tntp", "2 : 30", "2 : -30", "line 6: the number of trips must be at least 0"),
        ("x_trips.tntp", "2 : 30", "3 : 30", "line 6: there is no zone 3"),
        ("x_trips.tntp", "2 : 30", "2 30", "line 6: must hold entries"),
        ("x_trips.tntp", "ZONES> 2", "ZONES> 3", "line 1: says 3 zones"),
        ("x_node.tntp", "3 1 1", "9 1 1", "x_node.tntp: line 4: there is no node '9'"),
        ("y_links.csv", "1.5", "-1.5", "y_links.csv: row 3, column 3: the free-flow time must be at least 0"),
        ("y_links.csv", "1.5", "", "row 3, column 3: the free-flow time is missing"),
        ("y_links.csv", "1.5,5", "1.5,0", "row 3, column 4: the capacity must be above 0"),
        ("y_links.csv", "capacity", "capasity", "did you mean 'capacity'"),
        ("y_links.csv", "capacity", "lanes", "has no column 'capacity'"),
        (
            "y_links.csv",
            "capacity\nMill,Quay,2,10",
            "capacity,oneway\nMill,Quay,2,10,no",
            "row 2, column 5: links are one",
        ),
        ("y_links.csv", "capacity\nMill,Quay,2,10", "capacity,toll\nMill,Quay,2,10,3", "toll_factor: is needed"),
        ("y_trips.csv", "Ford,Quay", "Quay,Ford", "y_trips.csv: row 3, column 3: no route leads from node Quay"),
        ("y_trips.csv", "Ford", "Fjord", "row 3, column 1: there is no node 'Fjord'; did you mean 'Ford'"),
        ("y_trips.csv", FILES["y_trips.csv"], "to,trips\nQuay,3\n", "has no column 'from'"),
        ("y_nodes.csv", "", "node,x,y\nMill,0,0\nQuay,1,1\n", "y_links.csv: row 3, column 2: there is no node 'Ford'"),
    ],
)
def test_a_fault_names_its_line(read, name, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        read(name, old, new)


@pytest.mark.parametrize(
    ("heading", "entry", "message"),
    [
        ("bpr_b", 2, "did you mean 'b'"),
        ("VDF_alpha1", 2, "did you mean 'b'"),
        ("BPRPower", 1, "did you mean 'power'"),
        ("toll_eur", 3, "did you mean 'toll'"),
        ("Dir", 0, "links are one-way"),
        ("direction", -1, "links are one-way"),
        ("oneway", 0.0, "links are one-way"),
        ("is_two_way", "yes", "links are one-way"),
        ("km", 4, "distance_factor: would change nothing"),
    ],
)
def test_no_column_that_would_change_the_answer_is_ignored(read, heading, entry, message):
    with pytest.raises(InvalidInput, match=message):
        read(
            "y_links.csv", "capacity\nMill,Quay,2,10", f"capacity,{heading}\nMill,Quay,2,10,{entry}", distance_factor=1
        )


def test_nodes_may_have_ids_and_names_and_flags_with_gaps(read):
    nodes = "name,id,{}\nOld mill,Mill,0.0\n,Quay,\n,Ford,1.0\n"
    assert read("y_nodes.csv", "", nodes.format("through")).nodes.terminals.tolist() == [0]
    for heading in ("pass_through", "is_centroid"):
        with pytest.raises(InvalidInput, match=r"row 1, column 3: .*'through'"):
            read("y_nodes.csv", "", nodes.format(heading))


def test_one_workbook_may_hold_all_the_tables(read):
    def workbook(*names):
        with pandas.ExcelWriter("model.xlsx", engine="xlsxwriter") as book:
            for name, file in zip(names, ("y_trips.csv", "y_links.csv"), strict=True):
                pandas.read_csv(file).to_excel(book, sheet_name=name, index=False)
        return "model.xlsx"

    plain = read("y_links.csv")
    assert_same(dataclasses.replace(games.read(workbook("Demand", "Links")), title="y"), plain)
    with pytest.raises(InvalidInput, match="none is called 'links'"):
        games.read_network(workbook("Demand", "Sheet2"))


def test_python_takes_rows_columns_frames_and_maps(read):
    frame = pandas.DataFrame([*LINKS[:2], (*LINKS[2], None)], columns=["from", "to", "time", "capacity"])
    nested = {"Mill": {"Quay": 30}, "Ford": {"Quay": 2.5}}
    forms = [
        (LINKS, DEMAND),
        (frame, pandas.DataFrame(DEMAND, columns=["origin", "destination", "demand"])),
        (frame.to_dict("records"), {row[:2]: row[2] for row in DEMAND}),
        (frame.to_dict("list"), nested),
        (LINKS, pandas.DataFrame(nested).T),
    ]
    for links, demand in forms:
        assert_same(games.network(links, demand, title="y"), read("y_links.csv"))


@pytest.mark.parametrize(
    ("links", "demand", "message"),
    [
        ([], DEMAND, "links: is empty"),
        ([("a", "b")], DEMAND, r"links\[0\]: must hold from, to and time"),
        ([{"from": "a", "to": "b", "time": 1, "pwer": 2}], DEMAND, r"links\[0\].pwer: .* did you mean 'power'"),
        ([*LINKS, ("Mill", "Quay", "2")], DEMAND, r"links\[3\].time: must be a number"),
        ([*LINKS, ("Mill", None, 2)], DEMAND, r"links\[3\].to: must be a node"),
        (LINKS, {("Quay", "Mill"): 1}, r"demand\[\('Quay', 'Mill'\)\].trips: no route"),
        (LINKS, {("Mill", "Mill"): 1}, "no trip"),
    ],
)
def test_python_input_names_its_place(links, demand, message):
    with pytest.raises(InvalidInput, match=message):
        games.network(links, demand)


@pytest.mark.parametrize("name", ["x_net.tntp", "y_links.csv"])
def test_json_keeps_every_digit(read, name):
    games.write(roads := read(name, "capacity\n", "capacity,length\n", distance_factor=1 / 3), "roads.json")
    assert_same(games.read("roads.json"), roads)


def test_flows_are_written_in_the_links_order_with_names_as_text(tmp_path):
    found = games.bounds(games.network([("=A1", "b", 1, 1), ("=A1", "b", 2)], {("=A1", "b"): 3}))
    games.write_flows(found, tmp_path / "flows.csv")
    rows = list(csv.DictReader((tmp_path / "flows.csv").read_text().splitlines()))
    assert [float(row["flow"]) for row in rows] == found.equilibrium.flows.tolist()
    assert (rows[0]["from"], float(rows[0]["optimal_toll"])) == ("'=A1", found.tolls[0])
