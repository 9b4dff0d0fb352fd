import pytest


def test_each_file_gets_what_it_would_alone(hannan):
    files = "crossing.json", "gone.json", "pricing.json", "market-entry.nfg"
    results = hannan.json("solve", *files, "--no-check", code=2)["results"]
    assert [(each["file"], each["exit_code"]) for each in results] == list(zip(files, (0, 2, 0, 0), strict=True))
    assert f"Error: {results.pop(1)['error']}\n" == hannan("solve", "gone.json", code=2).stderr
    for each in results:
        alone = hannan.json("solve", each["file"], "--no-check")
        assert each | {"seconds": 0} == alone | {"seconds": 0, "file": each["file"], "exit_code": 0}
    text = hannan("solve", *files, "--no-check", code=2).stdout
    assert text.startswith("4 problems: 3 converged, 1 error.")
    assert all(file in text for file in files)


@pytest.mark.parametrize(("limits", "code"), [((), 0), (("--tolerance", "1e-9"), 3)])
def test_the_exit_code_is_the_gravest(hannan, limits, code):
    line = "solve", "price-war.json", "--batch", "--algorithm", "mw", "--rounds", "5", "--no-check", *limits
    assert len(hannan.json(*line, code=code)["results"]) == 1
    hannan(*line, "gone.json", code=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "pricing.json"], "would overwrite the input"),
        (["--flows", "flows.csv"], "--flows: is for one file"),
        (["--rounds", "0"], "--rounds: must be at least 1"),
        (["--scheduler", "nowhere"], "--scheduler: must be an address"),
        (["--scheduler", "127.0.0.1:1", "--server", "127.0.0.1:1"], "--scheduler: cannot be given with --server"),
    ],
)
def test_a_bad_option_stops_the_whole_batch(hannan, options, message):
    assert message in hannan("solve", "crossing.json", "pricing.json", *options, code=2).stderr
