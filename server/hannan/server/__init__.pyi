from .serving import running as running
from .serving import serve as serve
from .settings import Settings as Settings
