from .matrices import diag as diag
from .matrices import gram as gram
