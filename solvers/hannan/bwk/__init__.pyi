from .model import Instance as Instance
from .model import from_means as from_means
from .model import from_outcomes as from_outcomes
from .results import Result as Result
from .simulation_options import Policy as Policy
from .simulation_results import Performance as Performance
from .simulation_results import Simulation as Simulation
from .solving import solve as solve
