"""libsvm. It caches kernel values in float32, and its bias is −rho.

kmref check examples/with_libsvm.py:svm --operation svm --kernel rbf --internal-dtype float32
"""

import numpy as np
from libsvm.svmutil import svm_predict, svm_train


def svm(kernel, X, y, Z, C, tol):
    model = svm_train(y.tolist(), X.tolist(), f"-q -t 2 -g {kernel.gamma!r} -c {C!r} -e {tol!r}")
    coef, sign = np.zeros(len(X)), model.get_labels()[0]  # its first label is the positive one
    coef[np.array(model.get_sv_indices(), int) - 1] = np.ravel(model.get_sv_coef())
    decision = np.ravel(svm_predict([], Z.tolist(), model, "-q")[2])
    return {"coef": sign * coef, "bias": -sign * model.rho[0], "decision": sign * decision}
