"""A French market study, from four kinds of source to a DOCX and a PDF."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import docx
import pytest
from support import documents
from support.agents import EVERY_AGENT, scripted

from recif.documents.reading import text_of

STUDY = Path(__file__).with_name("study.md").read_text()
WRONG_SUM = STUDY.replace("= 40,00", "= 90,00")
FALSE_QUOTATION = STUDY.replace("faute de vélos disponibles", "car nos prix sont trop bas")
TASKS = [
    {"name": "enquete", "goal": "Dépouille les sources", "role": "market-researcher"},
    {"name": "redaction", "goal": "Rédige l'étude", "role": "copywriter", "needs": ["enquete"]},
]
SOURCES = ".recif/context/dossier"


@pytest.mark.slow
@pytest.mark.end_to_end
def test_a_french_study_goes_through_claude_code_to_a_docx_and_a_pdf(empty_folder, monkeypatch):
    project = empty_folder
    documents.put(project.root / "dossier", sources := documents.market_sources())
    (plan := project.desk / "plan.json").write_text(json.dumps({"tasks": TASKS}))
    with scripted("claude", monkeypatch) as claude:
        project.configure(runtime="claude", runtimes={"claude": claude.settings})
        accept = claude.answer({"score": 9, "problems": []})
        reading = [claude.read(f"{SOURCES}/{name}.md") for name in sources]
        drafts = [
            step
            for text in (WRONG_SUM, FALSE_QUOTATION, STUDY)
            for step in (claude.shell(f"cat > etude.md <<'END'\n{text}END"), claude.say("Rédige l'étude"))
        ]
        notes = claude.write("recherche.md", "À creuser : les flottes."), claude.say("Dépouille les sources")
        claude.play(*notes, accept, *drafts, accept, *reading, accept)

        done = project.run(
            *("Étudie le marché de la location de vélos à Lyon", "--team", "marketing", "--plan", plan),
            *("--context", "dossier", "--out", "résultat", "--format", "docx", "--format", "pdf"),
        )

    assert (done.status, done.verified_by) == ("delivered", "review"), done
    wrong_sum, false_quotation = (each["reason"] for each in project.journal("rejected"))
    assert "18,50 + 21,50 is 40 €, not 90,00 €" in wrong_sum
    assert 'car nos prix sont trop bas." is not in entretiens.docx' in false_quotation
    seen_by_reviewer = json.dumps(claude.requests[-1].body, ensure_ascii=False)
    for text in ("## Page 3", documents.INTERVIEW, "| Cargo | 140 | 139 |", "## Slide 2"):
        assert text in seen_by_reviewer
    assert done.facts == {"sums": 4, "quotations": 2, "figures": 8, "unclear": 0}
    assert "recomputed 4 sums, and found 2 quotations and 8 figures" in done.report_text

    out = project.root / "résultat"
    assert {file.name for file in out.iterdir()} == {"etude.md", "etude.docx", "etude.pdf", "sources"}
    word = docx.Document(out / "etude.docx")
    headings = [each.text for each in word.paragraphs if each.style.name == "Heading 1"]
    assert (headings[0], headings[-1]) == ("Synthèse", "Sources")
    assert [cell.text for cell in word.tables[0].rows[2].cells][:2] == ["Cargo", "140"]
    links = [
        [link.address for each in word.paragraphs for link in each.hyperlinks],
        re.findall(r"/URI ?\((.*?)\)", (out / "etude.pdf").read_bytes().decode("latin-1")),
        re.findall(r"\]\((.*?)\)", (out / "etude.md").read_text()),
    ]
    for addresses in links:
        files = {out / unquote(address).partition("#")[0] for address in addresses}
        assert {file.name: file.read_bytes() for file in files} == sources
    for name in ("etude.docx", "etude.pdf"):
        text = " ".join(text_of(name, (out / name).read_bytes()).split())
        assert "139 \u00d7 12 = 1 668 €" in text
        assert "p. 2, 3" in text
        assert not re.search(r"\.recif|À vérifier|À creuser|recherche\.md", text)


@pytest.mark.slow
@pytest.mark.end_to_end
@pytest.mark.parametrize("kind", [kind for kind in EVERY_AGENT if kind != "claude"])
def test_a_reviewer_reads_a_text_form_on_every_other_runtime(empty_folder, monkeypatch, kind):
    documents.put(empty_folder.root, {"ventes.xlsx": documents.xlsx(Ventes=[["Cargo", 140]])})
    with scripted(kind, monkeypatch) as agent:
        empty_folder.configure(runtime=agent.kind, runtimes={agent.kind: agent.settings})
        review = agent.read(".recif/context/ventes.xlsx.md"), agent.answer({"score": 9, "problems": []})
        agent.play(agent.write("etude.md", "Rien.\n"), agent.say("Rédige"), *review)

        done = empty_folder.run("Résume", "--context", "ventes.xlsx", "--out", "out", "--max-agents", 1)

    assert done.status == "delivered", done
    assert "| Cargo | 140 |" in json.dumps(agent.requests[-1].body)
