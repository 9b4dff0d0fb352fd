from .algorithms import Algorithm as Algorithm
from .learner import Learner as Learner
from .results import Decision as Decision
from .results import Receipt as Receipt
from .results import State as State
