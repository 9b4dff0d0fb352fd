from hannan.model.bwk.instance import Instance as Instance
from hannan.model.bwk.instance import from_means as from_means
from hannan.model.bwk.instance import from_outcomes as from_outcomes
from hannan.model.bwk.learner import Decision as Decision
from hannan.model.bwk.learner import LearnerState as LearnerState
from hannan.model.bwk.learner import Reason as Reason
from hannan.model.bwk.options import Policy as Policy
from hannan.model.bwk.results import Performance as Performance
from hannan.model.bwk.results import Result as Result
from hannan.model.bwk.results import Simulation as Simulation
from hannan.model.online.results import Receipt as Receipt

from . import scenarios as scenarios
from .files import read as read
from .files import write as write
from .learner import Learner as Learner
from .simulation import simulate as simulate
from .solving import solve as solve
