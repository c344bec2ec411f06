from tests.planted import altered


def rounded_beside_one(value):
    return (value + 1) - 1


FAULTS = {
    "test_the_mmd_keeps_ten_digits": altered("kmref.mmd", rounded_beside_one),
    "test_hsic_keeps_ten_digits": altered("kmref.hsic", rounded_beside_one),
}
