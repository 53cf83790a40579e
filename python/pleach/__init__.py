"""Edit the loops of a program from Python, with a verdict on every edit.

    with pleach.open("kernel.c") as session:
        session.tile(32, 32, at="Sum:i")
        session.save("tiled.c")

All the work is done by the program ``pleach``, which has to be on the PATH.
"""

from .connection import PROTOCOL
from .display import Code, Figure
from .errors import Crashed, Error, Illegal, LimitExceeded, NotApplicable, Notice
from .results import Hint, Move, Parameter, Record, Revision, Witness
from .session import Session, open

__version__ = "0.1.0"
__all__ = [
    "PROTOCOL",
    "Code",
    "Crashed",
    "Error",
    "Figure",
    "Hint",
    "Illegal",
    "LimitExceeded",
    "Move",
    "NotApplicable",
    "Notice",
    "Parameter",
    "Record",
    "Revision",
    "Session",
    "Witness",
    "open",
]
