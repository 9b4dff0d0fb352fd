from hannan.model.ranking.inputs import Kind as Kind
from hannan.model.ranking.inputs import MatchLog as MatchLog
from hannan.model.ranking.inputs import PairTable as PairTable
from hannan.model.ranking.inputs import Results as Results
from hannan.model.ranking.inputs import TaskTable as TaskTable
from hannan.model.ranking.inputs import from_matches as from_matches
from hannan.model.ranking.inputs import from_scores as from_scores
from hannan.model.ranking.inputs import from_tasks as from_tasks
from hannan.model.ranking.inputs import from_win_rates as from_win_rates
from hannan.model.ranking.inputs import match_log as match_log
from hannan.model.ranking.results import Ranking as Ranking
from hannan.model.ranking.results import Standing as Standing
from hannan.model.ranking.results import TaskGame as TaskGame
from hannan.model.ranking.results import TaskWeight as TaskWeight

from .files.reading import read as read
from .rating import rank as rank
