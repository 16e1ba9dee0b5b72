import unittest

from tidepool.readings import summary


class Readings(unittest.TestCase):
    def test_summary(self) -> None:
        self.assertEqual(summary([1.5, 4.0, 0.5]), {"low": 0.5, "high": 4.0, "range": 3.5})

    def test_no_heights_is_refused(self) -> None:
        self.assertRaises(ValueError, summary, [])
