from .frames import tables as tables
from .pages import html as html
from .pages import write as write
from .pictures.canvas import Plot as Plot
from .pictures.drawing import plots as plots
