import unittest

from words import is_palindrome


class Palindrome(unittest.TestCase):
    def test_palindromes(self):
        for text in ("", "a", "noon", "level"):
            assert is_palindrome(text), text

    def test_other_words(self):
        for text in ("ab", "reef", "label"):
            assert not is_palindrome(text), text
