"""The modules that `make bench` runs, in the order of the pages."""

from typing import NamedTuple


class Module(NamedTuple):
    title: str
    time_limit: int = 600  # seconds
    needs: str | None = None  # the environment variable that names data which may not be passed on


MODULES = {
    "dynamics": Module("Any equilibrium"),
    "selection": Module("Best and worst equilibria"),
    "spread": Module("Max-Gini equilibria"),
    "sweep": Module("Hard and awkward games", 5000),
    "memory": Module("Memory"),
    "nash": Module("Zero-sum games"),
    "equilibria": Module("Nash equilibria"),
    "networks": Module("Road networks", needs="TNTP_FOLDER"),
    "crowds": Module("Crowds"),
    "ranking": Module("Ranking"),
    "opt_lp": Module("OPT_LP"),
    "simulation": Module("Simulation"),
    "learning": Module("Learning quality"),
    "traffic": Module("Learning from real traffic", 2000),
    "contextual": Module("Learning with features", 2000, "REPLAY_FOLDER"),
    "deciding": Module("Deciding with features", needs="REPLAY_FOLDER"),
    "reading": Module("Files"),
    "service": Module("The service"),
    "learners": Module("Live learners"),
    "replicas": Module("Replicas"),
    "faults": Module("Bursts and kills"),
    "soak": Module("The service under load"),
    "contention": Module("On a busy machine"),
    "startup": Module("Start-up"),
    "shapes": Module("Awkward shapes"),
    "grid.correlated": Module("Correlated equilibria and dynamics"),
    "grid.nash": Module("Nash, logit and dominance"),
    "grid.compact": Module("Compact games and crowds"),
    "grid.files": Module("Game files"),
    "grid.networks": Module("Networks and their files"),
    "grid.rankings": Module("Rankings"),
    "grid.budgets": Module("Budgets, replay and evaluation"),
    "grid.learners": Module("The learner"),
    "grid.server": Module("Jobs and the store"),
    "grid.reports": Module("Reports"),
}

# The speed-ups that open the performance page, by how their targets' names start.
HEADLINES = (
    "Any CCE, to a gap of 1e-3:",
    "Best and worst CCE:",
    "Best CE:",
    "Max-Gini CCE:",
    "A 1,000×1,000 zero-sum game",
    "A Nash equilibrium of three to eight players: speed-up over Gambit's `logit_solve`",
    "A Nash equilibrium of two players:",
    "All Nash equilibria of two players:",
    "Traffic equilibrium of four public networks:",
    "Bounds on the total cost of 220 drivers:",
    "OPT_LP of 100,000 arms",
    "Simulating the default budget policy:",
    "Deciding by features and observing:",
)
