"""A quotation must be in the source that it cites, and a figure on the cited page or sheet."""

import unicodedata

import pytest

from recif.documents.citations import Library
from recif.documents.facts import check_document
from recif.documents.form import NO_TEXT

TEXTS = {
    "etude.pdf": f"""## Page 1
Enquête auprès de 1 200 habitants. Le prix moyen est passé de 100 € à 120 €.
Les entreprises veulent une offre qui comprenne
Baromètre 2025 | 1
## Page 2
Baromètre du vélo
l'entretien et l'assurance. Le marché pèse 4 213 000 €, en hausse de 12,5 %.
Le vol est, de très loin, le pre-mier frein¹ à l’achat d’un vélo.
En k€ : 120 135 4 870
## Page 3
{NO_TEXT}
""",
    "ventes.xlsx": "## Sheet: Ventes\n| Cargo | 140 | 0.385 |\n## Sheet: Coûts 2025\n| Entretien | 18.5 |\n",
    unicodedata.normalize("NFD", "mon étude (v2).txt"): "The market doubled in five years, to 2.4 billion.",
}
P1, P2 = "[étude](.recif/context/etude.pdf#page=1)", "[étude, p. 2](etude.pdf)"
VOL = "le premier frein à l'achat"
FALSE = "le prix est le premier frein"


def check(text):
    texts = {f".recif/context/{name}": said for name, said in TEXTS.items()}
    return list(check_document("docs/a.md", text, Library(list(texts), {}, ["docs/annexe.md"], texts.get)))


@pytest.mark.parametrize(
    "text",
    [
        f"Le vol est « {VOL} » ({P2}).",
        f"Selon {P2}, “Le vol est […] {VOL} d'un vélo”.",
        f'"Le vol est, de très loin, {VOL}." {P2} Nous visons 500 clients.',
        f"Ils veulent « une offre qui comprenne l'entretien et l'assurance » {P1}.",
        f"> Le vol est, de très loin, {VOL}.\n> — {P2}",
        f"Comme le dit {P2} :\n\n> Le vol est, de très loin, {VOL}.",
        f"C'est « {VOL} »[^a].\n\n[^a]: etude.pdf, p. 2.",
        'It "doubled in five years" ([it](<.recif/context/mon étude (v2).txt>)).',
        "It is worth 2,4 milliards ([it](../.recif/context/mon étude (v2).txt)).",
        f"It is ‘{VOL}’ ({P2}).",
        f"Selon {P2} :\n\n« {VOL} ».",
        "```text\nRevenu : 120 × 30 = 3 600 €\n```",
        "CHF 1’200 + CHF 300 = CHF 1’500",
        f"En 2025, le marché pèse 4,2 M€ ({P2}).",
        "The market grew by 12.5% [the survey][s].\n\n[s]: .recif/context/etude.pdf#page=2",
        f"Le marché dépasse les quatre millions, à environ 4 200 000 € {P2}.",
        f"Le segment vaut 4,87 M€ {P2}.",
        f"Le 3 mars 2025, le segment B2B comptait 4 870 loueurs {P2}, et nous en visons 77.",
        "L'enquête porte sur 1,200 personnes (page 1 de etude.pdf).",
        "Elle porte sur [1 200 habitants](etude.pdf#page=1).",
        "La part est de 38,5 % (ventes.xlsx, feuille Ventes).",
        "L'entretien coûte 18,50 € ([ventes](<ventes.xlsx#sheet=coûts 2025>)).",
        f"Nous visons 500 clients. Le marché croît de 12,5 %. {P2}",
        f"| Année | Hausse |\n|-|-|\n| 2025 | 12,5 % |\n\n*Source : {P2}*",
        f"Selon {P2} :\n\n- la hausse est de 12,5 %",
        "Soit 2*3*4 + 1 = 25.",
    ],
)
def test_what_is_in_its_source_holds(text):
    assert [each.status for each in check(text)] == ["holds"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"Pour M. Roux, « {FALSE} » ({P2}).", "is not in etude.pdf, page 2"),
        (f"« Le vol est rare. Il ne freine personne. » ({P2})", "is not in etude.pdf, page 2"),
        (f"Le vol est « {VOL} » {P1}.", "is not in etude.pdf, page 1; it was found in etude.pdf, page 2"),
        (f"Il est « en hausse de 2,5 % » {P2}.", "is not in"),
        (f"> {FALSE}.\n>\n> — {P2}", "is not in"),
        (f"> « {FALSE} »\n\n— {P2}", "is not in"),
        (f"| Avis | Source |\n|-|-|\n| « {FALSE} » | {P2} |", "is not in"),
        (f"C'est « {FALSE} » [1].\n\n## Sources\n\n[1] etude.pdf, p. 2", "is not in"),
        (f"Le marché pèse 5,2 M€, en hausse de 12,5 % ({P2}).", "the figure 5,2 M€ is not in"),
        (f"Le marché pèse 4,2 Md€ ({P2}).", "the figure 4,2 Md€"),
        (f"Selon {P2}, la hausse est de 15 %.", "the figure 15 %"),
        (f"La hausse est de 12,5 % {P1}.", "found in etude.pdf, page 2"),
        ("L'entretien coûte 18,50 € (ventes.xlsx, onglet Ventes).", "found in ventes.xlsx, sheet Coûts 2025"),
        ("Voir [l'étude, p. 9](etude.pdf).", "cites etude.pdf, page 9, and that file has only 1-3"),
        ("Voir [ici](ventes.xlsx#sheet=Marges).", "has only Ventes, Coûts 2025"),
        ("Voir [ici](rapport.pdf).", "there is no such file"),
        (f"- **Coût** : 120 € {P1} + 21,50 € = **90 €**", "is 141,5 €, not 90 €"),
    ],
)
def test_what_is_not_in_its_source_fails(text, fault):
    [found] = [each.text for each in check(text) if each.status == "fails"]

    assert fault in found


@pytest.mark.parametrize(
    "text",
    [
        f"Le prix est passé de 100 € à 120 €, en hausse de 20 % {P1}.",
        f"Calculé d'après {P2}, cela fait 351 083 € par mois.",
        f"Nous visons 500 clients sur un marché de 4,2 M€ {P2}.",
        f"Le marché pèse plus de 4,1 M€ {P2}.",
        f"Il y a 135 loueurs {P2}.",
        "Le graphique montre 77 % ([p. 3](etude.pdf)).",
        f"La hausse atteint 77 % ({P2}, [Insee](https://example.org/a)).",
        f"« {FALSE} » (https://example.org/a)",
        f"« {FALSE} » ([annexe](annexe.md))",
        f"Le marché croît {P2}. Notre slogan : « roulez sans aucune crainte ».",
        f"> **À retenir** : les clients ont surtout peur du vol {P2}.",
        f"Il nous reste 5 440 € sur un marché de 4,2 M€ {P2}.\n\nSolde : 6 000 - 560 = 5 440 €",
        "```\nRevenue: 120 * 30 = 4,600\n```",
        "| Poste | Janvier | Février | Total |\n|-|-|-|-|\n| Loyer | −2 400 | −2 400 | −4 900 |",
        f"| Offre | Objectif | Source |\n|-|-|-|\n| Cargo | 777 | {P2} |",
    ],
)
def test_what_code_cannot_decide_goes_to_the_reviewer(text):
    assert [each.status for each in check(text) if each.status != "holds"] == ["unclear"]


def test_code_and_names_are_not_claims():
    code = "```python\n1 + 1 = 3 [a](b.md)\n```\n\n`[a](b.md)`"
    text = f"L'offre « Cargo Plus » plaît {P2}.\n\n{code} [haut](#titre)"

    assert check(text) == []


@pytest.mark.parametrize(
    "text",
    [
        f"It is ‘{FALSE}’ ({P2}).",
        f"Selon {P2} :\n\n« {FALSE} »",
        "```\nRevenu : 120 × 30 = 4 600 €\n```",
        "EUR 1,200 + EUR 300 = EUR 1,900",
    ],
)
def test_a_fault_is_found_however_it_is_set_out(text):
    assert [each.status for each in check(text)] == ["fails"]
