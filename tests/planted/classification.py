from kmref.laws.svm_duality import SVM_FIT

import kmref
from kmref.operations.perceptron.laws import PERCEPTRON
from kmref.operations.svm.laws import SVM


def altered(operation, name, change):
    def faulty(*arguments):
        outputs = operation.own(*arguments)
        return outputs | {name: change(outputs[name])}

    return faulty


def favours_one_label(kernel, X, y, C):
    return SVM_FIT.own(kernel, X, y, C * (1 + 1e-6 * y[0]))


def stops_early(kernel, X, y, C):
    outputs = SVM_FIT.own(kernel, X, y, C)
    return outputs | {"coef": outputs["coef"] * (1 - 1e-8)}


FAULTS = {
    "svm.optimal": altered(SVM, "bias", lambda bias: bias + 1e-8),
    "svm.dual_matrix": lambda kernel, X, y: kmref.svm_dual_matrix(kernel, X, y) * y,
    "svm.feasible": altered(SVM_FIT, "coef", lambda coef: coef * (1 + 1e-15)),
    "svm.kkt": altered(SVM_FIT, "bias", lambda bias: bias + 1e-9),
    "svm.gap": stops_early,
    "svm.weak_duality": altered(SVM_FIT, "dual_objective", lambda dual: dual * (1 + 1e-9)),
    "svm.label_flip": favours_one_label,
    "perceptron.rule": altered(PERCEPTRON, "decision", lambda scores: scores * (1 + 1e-12)),
    "perceptron.mistake_bound": altered(PERCEPTRON, "mistakes", lambda mistakes: mistakes + 1),
}
