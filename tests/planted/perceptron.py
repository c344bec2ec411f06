from tests.planted import altered

FAULTS = {
    "test_a_margin_limits_the_number_of_mistakes": altered(
        "kmref.fit_perceptron", mistakes=lambda mistakes: mistakes + 1
    ),
}
