from hannan.model.online.options import Algorithm as Algorithm
from hannan.model.online.results import Decision as Decision
from hannan.model.online.results import Receipt as Receipt
from hannan.model.online.results import State as State

from .learner import Learner as Learner
