"""Sums are recomputed in French and English notation, and only a plainly wrong one fails."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recif.documents.sums import check_sums, check_totals

RIGHT = """
139 × 12 = 1\u00a0668 €
139\u202f€ x 12 mois = 1\u202f668\u202f€ par an
Le total est de 18,50 + 21,50 = 40,00.
Share: 1 / 3 = 33%
Total: $1,200 + $300 * 2 = $1,800
So: 2,000 * 1,500 = 3 million
(1 + 2) * 3 + 1 = 10
Prix: 1,5 * 2 = 3
Mix: 100 + 20% = 120
1.200,50 € + 99,50 € = 1.300 €
1'200 CHF + 300 CHF = 1'500 CHF
20 % de 1 500 € = 300 €
15% of $2m = $300k
4,2 M€ × 12,5 % = 525 k€
1,2 + 2,3 = 3,5 M€
1,5 milliard d'euros / 3 millions d'habitants = 500 € par habitant
30 / 120 × 100 = 25 %
(4,2 − 3,7) ÷ 3,7 = 13,5 %
45 % − 38 % = 7 points
139 × 12 ≈ 1 700 €
139 × 12 = environ 1 700 €
1 000 × (1 + 5 %)^3 = 1 157,63
1 000 × 1,05² = 1 102,50
1 200 clients × 45 €/mois × 12 mois = 648 000 €/an
139 € (prix) × 12 (mois) = 1 668 €
80 – 100 = −20
Résultat : -20 + 5 = -15
1 668 € = 139 × 12
En 2024 120 × 5 = 600
2 × 3 = 3 × 2
(soit 12 × 5 = 60)
"""
WRONG = {
    "18,50 + 21,50 = 90,00": "40",
    "Le coût est de 18,50 € + 21,50 € = 40,10 € par mois.": "40 €",
    "139 × 12 = 1\u00a0768 €": "1668 €",
    "139 €/mois × 12 mois = 1 868 €/an": "1668 €",
    "Revenue: 1,200 * 45 = 60,000": "54000",
    "1 000 + 668 = 1 670": "1668",
    "12 + 5 = 18": "17",
    "120 × 5 = 6 000 €": "600 €",
    "120 × 5 = 600 000 €": "600 €",
    "4,2 M€ × 10 % = 4,2 M€": "0,42 M€",
    "2 M€ + 3 M€ = 5 Md€": "0.005 Md€",
    "30 / 120 = 35 %": "25 %",
    "20 % de 1 500 = 350": "300",
    "(100 − 40) / 100 = 70 %": "60 %",
    "139 × 12 ≈ 2 500": "1668",
    "1 868 € = 139 × 12": "1668 €",
    "En 2025, 1 200 abonnés × 39 € = 48 600 €": "46800 €",
    "Année 1 : 100 + 20 = 130": "120",
    "A: 1 + 2 = 3\n4 + 5 = 10": "9",
    "5 / 0 = 3": "undefined",
}
NEVER_SENT_BACK = """
2 h + 30 min = 150 min
100 €/mois × 2 ans = 2 400 €
150 / 60 = 2 h 30
2 / 3 = 66 %
1,2 M + 2,3 M = 3,6 M
139 × 12 = 1 700 €
1,200 × 0,5 = 600
30 / 120 = 25
80 − 100 = 20 € de perte
100 € HT × 2 = 240 € TTC
100 € × 3 = 330 $
2023 + 2024 = 450 k€
1 adulte + 2 enfants = 45 €
2 achetés + 1 offert = 30 €
3 × 500 g = 12 €
Année 1 - 120 × 5 = 600
page 3 120 × 5 = 600
prix × 12 + 5 = 100
x + 2 × 3 = 10
2 + 3 = 10 / x
la moitié de 10 + 2 = 7
√16 + 2 = 6
1 1/2 + 2 = 3,5
T1 + T2 = 30
2024-2025 = 12 %
12/03/2024 = 5
24/7 = 168 h
18-25 = 30 %
18 - 25 ans = 30 %
CA 2024 = 139 × 12
n = 1 200
version 1.2.3 + 1 = 2
=SUM(B2:B9)/12
2 + 2 == 5
1 + 1 >= 1
139 × 12 = 1|668 €
100 + 10 % + 10 % = 121
"""


def statuses(text):
    return [each.status for each in check_sums(text)]


@pytest.mark.parametrize("text", RIGHT.strip().split("\n"))
def test_a_right_sum_holds(text):
    assert statuses(text) == ["holds"]


@pytest.mark.parametrize(("text", "true"), WRONG.items())
def test_a_wrong_sum_fails_with_its_true_result(text, true):
    [fault] = [each.text for each in check_sums(text) if each.status == "fails"]

    assert f" is {true}, not " in fault


@pytest.mark.parametrize("text", NEVER_SENT_BACK.strip().split("\n"))
def test_an_ambiguous_form_is_never_sent_back(text):
    assert "fails" not in statuses(text.replace("|", "\n"))


@given(
    st.integers(1, 9999),
    st.lists(st.tuples(st.sampled_from("+-*/"), st.integers(1, 9999)), min_size=1, max_size=4),
    st.sampled_from([",.", " ,", "\u202f,", ".,", "'."]),
)
def test_a_right_sum_passes_and_a_wrong_one_fails_in_each_notation(first, rest, signs):
    expression = f"{first:,}" + "".join(f" {operator} {number:,}" for operator, number in rest)
    notation = str.maketrans(",.", signs)
    if 1 <= (value := eval(expression.replace(",", ""))) < 1e14:
        assert statuses(f"Total: {expression} = {value:,.2f}".translate(notation)) == ["holds"]
        assert statuses(f"Total: {expression} = {value * 1.5:,.2f}".translate(notation)) != ["holds"]


@given(
    st.lists(st.sampled_from([*"0123456789 ,.+-*/^()=≈%€x\n²", " de ", "M", "e308", "9" * 17]), max_size=40)
)
def test_any_text_can_be_checked(pieces):
    assert set(statuses("".join(pieces))) <= {"holds", "fails", "unclear"}


def test_a_total_that_differs_from_its_column_goes_to_the_reviewer():
    rows = [
        ["Poste", "2024", "2025"],
        ["A", "1 200 €", "10"],
        ["B", "-200 €", "20"],
        ["Total", "1 000 €", "35"],
    ]

    right, doubtful = check_totals(rows)

    assert (right.status, doubtful.status) == ("holds", "unclear")
    assert doubtful.text == 'in the column "2025", the sum 10 + 20 is 30, not 35'
