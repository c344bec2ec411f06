from .fits import fit_gp as fit_gp
from .fits import fit_ridge as fit_ridge
from .matrices import diag as diag
from .matrices import gram as gram
from .pca import pca_eigenvalues as pca_eigenvalues
from .singularity import SingularError as SingularError
from .svm import duality_gap as duality_gap
