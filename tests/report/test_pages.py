"""Whole pages, notebooks and data frames, on awkward names and sizes."""

import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

from hannan import batch, bwk, games, online, ranking, report
from hannan.errors import InvalidInput
from tests.bwk.test_evaluation import logged
from tests.sample_games import case_payoffs

NAMES = ["<script>x</script>", r"$\frac{ and $", "[red]\x1b[2J", "=SUM(A1)", "_under", "東京 مرحبا"]
SHOWN = {name.replace("\x1b", r"\x1b") for name in NAMES}


def random(shape):
    return np.random.default_rng(shape).random(shape)


class Page(HTMLParser):
    """What a browser would find: tags, addresses, and the text in tables and in plots."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], {"td": set(), "text": set()}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.get(self.tags[-1] if self.tags else "", set()).add(data)


def named_game():
    game = games.from_payoffs(random((2, 6, 6)), title=NAMES[0], players=NAMES[:2], actions=[NAMES, NAMES])
    return games.solve(game), game


def named_instance():
    return bwk.from_means(random(6), random((6, 6)), [30] * 6, 100, title=NAMES[0], arms=NAMES, resources=NAMES)


def named_learner():
    learner = bwk.Learner(NAMES, [30] * 6, 100, 1, 1, resources=NAMES)
    for _ in NAMES:
        learner.observe(learner.decide(), reward=0.5, consumption=random(6) / 4)
    return learner.state(), None


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "make",
    [
        named_game,
        named_learner,
        lambda: (ranking.rank(ranking.from_scores(random((6, 6)), agents=NAMES)), None),
        lambda: (bwk.solve(named_instance()), None),
        lambda: (bwk.simulate(named_instance(), runs=2), None),
    ],
)
def test_names_stay_text_and_a_page_needs_nothing_else(make):
    result, game = make()
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):  # the user's own settings
        page = Page(report.html(result, game=game))
        assert matplotlib.rcParams["text.usetex"]
    assert all(any(name in text for text in page.texts["text"]) for name in SHOWN)
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)
    notebook = Page(result._repr_html_())
    assert notebook.texts["td"] & SHOWN
    assert "script" not in page.tags + notebook.tags
    assert "\x1b" not in repr(result)
    assert len(repr(result)) < 300
    assert any(set(NAMES) <= set(frame[column]) for frame in report.tables(result).values() for column in frame)


def solved(game, **options):
    return games.solve(game, **options), game


@pytest.mark.parametrize(
    "make",
    [
        lambda: solved(games.from_costs(random((2, 200, 200))), concept="ce", algorithm="rm", rounds=1),
        lambda: solved(games.congestion({"a": [0, 1], "b": [400]}, [{"count": 1000, "routes": [["a"], ["b"]]}])),
        lambda: (ranking.rank(ranking.from_scores(random((500, 500)) + 9 * random((500, 1)))), None),
        lambda: (bwk.solve(bwk.from_means(random(100_000), random((100_000, 3)), [9] * 3, 100)), None),
    ],
)
def test_a_large_result_makes_a_small_page(make):
    result, game = make()
    assert len(report.html(result, game=game)) < 400_000
    assert len(result._repr_html_()) < 30_000
    assert len(repr(result)) < 300


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: solved(games.from_payoffs(case_payoffs("all-zero.json"))),
        lambda: solved(games.from_payoffs(case_payoffs("one-player.json"))),
        lambda: (ranking.rank(ranking.from_scores([[0]])), None),
        lambda: (bwk.simulate(bwk.from_means([0], np.empty((1, 0)), [], 1), runs=1), None),
        lambda: (bwk.Learner(2, [0], 5, 1, 1).state(), None),
        lambda: (online.Learner(1).state(), None),
    ],
)
def test_a_result_with_next_to_nothing_in_it_has_a_page(make):
    result, game = make()
    assert "svg" in Page(report.html(result, game=game)).tags
    assert report.tables(result)


def test_certificates_logs_estimates_and_batches_have_pages_too():
    log, (result, game) = bwk.read_log(logged(0)[0]), named_game()
    for subject, words, table in (
        (games.verify(game, result), "This is a coarse correlated equilibrium", "players"),
        (log, "The log has 2,000 decisions", "arms"),
        (bwk.evaluate(log, "a"), "These choices would earn", "estimates"),
        (batch.solve([game, "no game"]), "2 problems: 1 converged, 1 error.", "problems"),
    ):
        assert words in report.html(subject)
        assert words in subject._repr_html_()
        assert len(report.tables(subject)[table]) > 1
    assert NAMES[1] in Page(report.html(games.verify(game, result), game=game)).texts["td"]


def test_a_long_batch_shows_its_failures_and_counts_the_rest():
    page = report.html([bwk.solve(named_instance())] * 150 + [InvalidInput("rewards", "is empty")])
    assert "problems[150]: rewards: is empty" in page
    assert "and 51 more, not shown" in page


def test_the_wrong_arguments_are_named(tmp_path):
    result, game = named_game()
    with pytest.raises(InvalidInput, match=r"result: must be what solve.*not a DenseGame"):
        report.write(game, tmp_path / "page.html")
    with pytest.raises(InvalidInput, match="game: must be the game that this result is about"):
        report.plots(result, game=games.from_costs(np.zeros((2, 2, 2))))
    with pytest.raises(InvalidInput, match="game: must be the game that this result is about"):
        report.html(result.certificate, game=games.from_costs(np.zeros((3, 6, 6, 6))))
    with pytest.raises(InvalidInput, match=r"result\[1\]: must be what solve returns"):
        report.html([result, game])


def test_data_frames_hold_the_numbers():
    game = games.from_costs(random((2, 3, 3)), players=["twin", "twin"])
    result = games.solve(game, algorithm="hedge", rounds=20)
    frames = report.tables(result)
    assert frames["players"]["value"].tolist() == result.values.tolist()
    joint = frames["profiles"].pivot(index="twin (1)", columns="twin (2)", values="probability")
    assert joint.to_numpy() == pytest.approx(result.joint())
    assert report.tables(bounds := games.bounds(game))["ends"]["value"].tolist() == [bounds.lowest, bounds.highest]

    simulation = bwk.simulate(named_instance(), runs=3)
    frames = report.tables(simulation)
    policies = frames["policies"].set_index("policy")
    assert frames["runs"].groupby("policy")["reward"].mean().to_dict() == pytest.approx(policies["mean"].to_dict())
    assert frames["rounds"].groupby("policy")["regret"].last().to_dict() == pytest.approx(policies["regret"].to_dict())

    rated = ranking.rank(ranking.from_matches([("a", "b")] * 3 + [("b", "a")]), prior="none", resamples=5)
    assert report.tables(rated)["results"].iloc[1].tolist() == ["a", "b", 0.25, 4]


def test_a_cut_table_of_profiles_says_how_much_is_left():
    result = games.solve(games.from_costs(np.zeros((2, 200, 100))), select="entropy")
    profiles = report.tables(result)["profiles"]
    assert profiles["probability"].sum() == pytest.approx(1)
    assert profiles["probability"].iloc[-1] == pytest.approx(0.5)
    assert profiles.iloc[-1, 1:].isna().all()


def test_a_page_is_not_saved_under_another_formats_ending(tmp_path):
    with pytest.raises(InvalidInput, match=r"cannot end in \.pdf"):
        report.write(online.Learner(2).state(), tmp_path / "state.pdf")


def test_only_data_frames_need_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    state = online.Learner(2).state()
    assert "observed nothing yet" in report.html(state)
    with pytest.raises(ImportError, match="pip install pandas"):
        report.tables(state)


def test_a_figure_with_an_exponent_is_kept_on_one_line():
    page = games.solve(games.from_costs(np.eye(2)[None].repeat(2, 0)), tolerance=1e-9)._repr_html_()
    assert '<span class="figure">1e-09</span>' in page
