"""The two road networks that show what selfish routing costs."""

from hannan.families.compact import MAX_PLAYERS
from hannan.families.congestion.game import MAX_DEGREE, CongestionGame, congestion
from hannan.model import validate


def pigou(*, players: int = 10, degree: int = 1) -> CongestionGame:
    """A ring road always takes 1, and a bridge the share of the drivers on it. Nearly all crowd the bridge.

    Args:
        players: the number of drivers.
        degree: the power to which the bridge's share is raised.
    """
    count = validate.count(players, "players", least=1, most=MAX_PLAYERS)
    power = validate.count(degree, "degree", least=1, most=MAX_DEGREE)
    drivers = {"name": "driver", "count": count, "routes": [["bridge"], ["ring"]]}
    return congestion({"bridge": [0] * power + [1 / count**power], "ring": [1]}, [drivers], title="Pigou's roads")


def braess(*, players: int = 8, shortcut: bool = True) -> CongestionGame:
    """Two routes, each a bridge and a highway. A free shortcut between the bridges slows everyone down.

    A bridge takes 40 minutes times the share of the drivers on it, and a highway always 45.

    Args:
        players: the number of drivers.
        shortcut: whether the shortcut is open.
    """
    count = validate.count(players, "players", least=1, most=MAX_PLAYERS)
    bridge, highway = [0, 40 / count], [45.0]
    roads = {"north bridge": bridge, "north highway": highway, "south highway": highway, "south bridge": bridge}
    routes = [["north bridge", "north highway"], ["south highway", "south bridge"]]
    if shortcut:
        roads["shortcut"] = [0]
        routes.append(["north bridge", "shortcut", "south bridge"])
    return congestion(roads, [{"name": "driver", "count": count, "routes": routes}], title="Braess's paradox")
