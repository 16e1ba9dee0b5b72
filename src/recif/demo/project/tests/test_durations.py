import unittest

from tidepool.durations import minutes


class Durations(unittest.TestCase):
    def test_hours_and_minutes(self) -> None:
        self.assertEqual(minutes("6h12m"), 372)

    def test_one_unit(self) -> None:
        self.assertEqual([minutes("2h"), minutes("45m")], [120, 45])

    def test_empty_text_is_refused(self) -> None:
        self.assertRaises(ValueError, minutes, "")
