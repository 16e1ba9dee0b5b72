import unittest

from maths import factorial


class Factorial(unittest.TestCase):
    def test_values(self):
        assert [factorial(n) for n in (0, 1, 2, 5, 10)] == [1, 1, 2, 120, 3628800]
