"""Récif for someone who speaks French: what they read, what they type, and what stays English."""

import json
import re
import runpy
import tomllib
import unicodedata
from pathlib import Path

import pytest
from support import documents
from support.project import task
from support.terminal import Terminal

from recif.app.project import Project, state_of
from recif.core.formats.text import listing
from recif.core.translation import in_language, shown, tr
from recif.core.translation.languages import LOCALES
from recif.reports import pull

translations = runpy.run_path(Path(__file__).parents[2] / "scripts/translations.py")
UP, DOWN = "\x1b[A", "\x1b[B"
ENGLISH = re.compile(r"(?i)\b(the|and|was|with|of|is|failed|passed|delivered|checks?|cost|tokens?|attempt)\b")


def plain(text):
    return re.sub("[\xa0\u202f]", " ", text)


@pytest.fixture
def french(monkeypatch):
    monkeypatch.setenv("LANG", "fr_FR.UTF-8")


@pytest.fixture(scope="module")
def messages():
    return translations["template"]()


@pytest.mark.parametrize("file", sorted(LOCALES.glob("*.po")), ids=lambda file: file.stem)
def test_each_catalogue_is_complete_and_up_to_date(file, messages):
    faults = translations["faults"](translations["read"](file), messages)

    assert faults == [], "Run scripts/translations.py, then translate what it lists."


def test_a_missing_outdated_broken_or_unused_message_is_found(messages):
    catalogue = translations["read"](LOCALES / "fr.po")
    before = set(translations["faults"](catalogue, messages))
    catalogue.delete("Goal")
    catalogue["Team"].flags.add("fuzzy")
    catalogue["It was cancelled."].flags.remove("stored")
    catalogue["Saved {file}"].string = "Enregistré dans {fichier}"
    catalogue.add("Gone", "Parti")

    assert set(translations["faults"](catalogue, messages)) - before == {
        "missing: 'Goal'",
        "outdated: 'Team'",
        "outdated: 'It was cancelled.'",
        "wrong placeholders: 'Saved {file}'",
        "unused: 'Gone'",
    }


def test_every_stored_message_is_recognised_again():
    class Sample(int):
        def __format__(self, form):
            return "2" if not form else "1,234"

    class Translated(int):
        def __format__(self, form):
            return "2" if not form else "1\u202f234"

    for message in translations["read"](LOCALES / "fr.po"):
        if "stored" in message.flags:
            english, french = (
                each[-1] if message.pluralizable else each for each in (message.id, message.string)
            )
            names = re.findall(r"{(\w+)", english)
            with in_language("fr"):
                said = shown(english.format(**dict.fromkeys(names, Sample())))
            assert said == french.format(**dict.fromkeys(names, Translated()))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (
            "The limits were not approved. Too dear, 1,000.5",
            "Les limites n’ont pas été acceptées. Too dear, 1,000.5",
        ),
        (f"Not delivered: {listing(['a.b', 'c', 'd'], 2)}.", "Non livré : a.b, c et 1 de plus."),
        (
            "It was cancelled.\n\n```\nIt was cancelled.\n```",
            "L’exécution a été annulée.\n\n```\nIt was cancelled.\n```",
        ),
        ("It needs {0.x}, which did not deliver.", "Il dépend de {0.x}, qui n’a pas livré."),
        pytest.param("9" * 400 + " tokens", "9" * 400 + " tokens", id="no count"),
        ("An agent's own words", "An agent's own words"),
    ],
)
def test_only_recifs_own_words_in_a_stored_text_are_translated(stored, expected):
    with in_language("fr"):
        assert plain(shown(stored)) == expected


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "fr_CA.UTF-8"}, "Objectif"),
        ({"LANGUAGE": "de:fr", "LANG": "en_GB.UTF-8"}, "Objectif"),
        ({"LANGUAGE": "en:fr"}, "Goal"),
        ({"LC_ALL": "C", "LANG": "fr_FR.UTF-8"}, "Goal"),
        ({"LANG": "de_DE.UTF-8"}, "Goal"),
    ],
)
def test_the_terminal_follows_the_usual_variables(variables, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert tr("Goal") == expected


SENT_BACK_ONCE = """
    spend(0.25, tokens=1200)
    if step == "work": write("a.txt", "ok" * attempt), say("Premier jet")
    if step == "review": say({"score": 4.5 if attempt == 1 else 9, "problems": []})
"""


@pytest.mark.in_memory
def test_a_run_reads_as_french_everywhere_and_stores_english(project, french):
    project.script(SENT_BACK_ONCE)
    project.write({"brouillon.txt": ""})

    done = project.recif("run", "Écris a.txt", "--yes", "--budget-usd", 0.7)
    result = project.recif("monitor", "--json")
    audit = f"recif-audit/{result.run}"
    read = {
        "terminal": done.out,
        "monitor": project.recif("monitor").out,
        "history": project.recif("monitor", "history").out,
        "report": result.report_text,
        "commits": re.sub(r"(?m)^[A-Z][\w-]+: .*", "", project.git("log", "--format=%B", audit)),
        **{name: project.show(audit, name) for name in project.files(audit)},
    }

    assert {name: found for name, text in read.items() if (found := ENGLISH.findall(text))} == {}
    assert "Limite atteinte. Le budget en dollars est épuisé" in done.out
    assert "La relecture lui donne 4,5 sur 10" in read["report"]
    assert "| 3 600 | 0,75 $ |" in plain(read["report"])
    assert (result.status, result.reason) == ("exhausted", "The dollar budget ran out (--budget-usd 0.7).")
    assert "relecture" not in json.dumps(project.journal()) + json.dumps([*map(vars, project.sessions())])


@pytest.mark.in_memory
def test_reports_follow_the_language_key_and_the_terminal_does_not(project):
    project.configure(language="Français")

    done = project.recif("run", "Écris root.txt", "--yes")

    result = project.recif("monitor", "--json")
    assert "Delivered, verified by review only" in done.out
    assert "**Livré, et validé par la relecture seule" in result.report_text
    assert "Exécution après" in project.git("log", "-1", f"recif-audit/{result.run}")


@pytest.mark.in_memory
def test_a_run_started_in_french_stays_french_wherever_it_is_resumed(project, french, monkeypatch):
    waiting = project.recif("run", "Écris root.txt", "--json")
    assert waiting.questions[0]["title"] == "Start within these limits?"
    assert "Démarrer avec ces limites" in waiting.report_text

    monkeypatch.setenv("LANG", "C")
    project.recif("approve")
    done = project.resume()

    assert "## Ce qui a changé" in done.report_text
    assert "une personne a accepté" in project.git("log", f"recif-audit/{done.run}")


@pytest.mark.in_memory
def test_a_pull_requests_text_is_french_but_for_the_word_that_closes_its_issue(project, french):
    project.script(SENT_BACK_ONCE)
    state = state_of(Project.find(project.root).run(project.run("Écris a.txt").run))
    state.charter = state.charter.model_copy(update={"issue": 12})

    body, reply = pull.description([state], "a.txt | 1 +", state.cost), pull.reply(state, ["lint"], "0" * 40)

    assert pull.issue_of(body) == 12
    assert "Réalisé par Récif" in body
    assert "poussé" in reply
    assert ENGLISH.findall(body + reply) == []


def test_the_wizard_and_the_checkpoints_in_french(project, french):
    project.script(
        'if step == "plan": say({"tasks": [{"name": "rédaction", "goal": "Rédige", "owns": ["*.txt"]}]})'
    )

    with Terminal(project) as terminal:
        terminal.answer("De quel domaine", UP)
        terminal.answer("Quel domaine", "Droit du travail")
        terminal.answer("Que voulez-vous", "Rédige un contrat")
        for question in ("difficulté", "collaborer", "vous consulter"):
            terminal.answer(question)
        terminal.answer("être évalué", DOWN)
        terminal.answer(
            r"(?s)20,00.\$.*Démarrer avec ces limites.*\[o\]ui, \[n\]on, \[p\]lus tard", "annuler"
        )
        terminal.answer(r"\[p\]lus tard", "Oui")
        terminal.answer(r"(?s)peut modifier.: \*.txt.*\[m\]odifier", "o")
        terminal.expect("Livré")

    assert terminal.code == 0
    assert "sector Droit du travail" in project.sessions(step="plan")[0].prompt


@pytest.mark.end_to_end
def test_the_wizard_in_a_plain_folder_asks_for_its_documents(empty_folder, french):
    documents.put(empty_folder.root / "pièces", {"contrat.docx": documents.docx("Article premier")})
    empty_folder.script('if step == "work": write("avis.md", "# Avis")')

    with Terminal(empty_folder) as terminal:
        terminal.answer("De quel domaine", UP)
        terminal.answer("Quel domaine", "Droit du travail")
        terminal.answer("Que voulez-vous", "Résume le contrat")
        for question in ("difficulté", "collaborer"):
            terminal.answer(question)
        terminal.answer("vous consulter", UP)
        terminal.answer("être évalué")
        terminal.answer("Que souhaitez-vous recevoir")
        terminal.answer("Quel fichier ou dossier", "pièces")
        terminal.expect("Livré")

    assert "pièces/contrat.docx.md" in empty_folder.sessions(step="work")[0].prompt
    assert list(empty_folder.root.glob(".recif/runs/*/outputs/avis.docx"))
    assert not (empty_folder.root / ".git").exists()


def test_a_stored_value_inside_a_stored_message_is_translated():
    with in_language("fr"):
        assert "l’étape relecture" in shown("There was no usable review reply in 3 sessions.")


def test_oui_and_non_are_understood_in_an_english_terminal(project):
    with Terminal(project, "run", *project.plan(task("a"))) as terminal:
        terminal.answer(r"\[y\]es", "oui")
        terminal.answer(r"\[e\]dit", "plus tard")

    assert terminal.code == 3
    assert [answer["approved"] for answer in project.journal("answered")] == [True]


def test_a_new_sector_takes_the_old_ones_team_with_it(project):
    def saved(sector):
        project.recif("init", "--sector", sector)
        return tomllib.loads((project.root / ".recif/config.toml").read_text())

    assert saved("Recherche")["team"] == "research"
    assert saved("santé") == {"version": 1, "sector": "santé"}


def test_accented_task_names_work_however_they_are_typed(project):
    decomposed = unicodedata.normalize("NFD", "étude")

    done = project.run(*project.plan(task(decomposed), task("Œuvre-rédigée", needs=["étude"])))

    assert done.statuses == dict.fromkeys(("root", "root/étude", "root/Œuvre-rédigée"), "delivered")
    assert "delivered" in project.show(f"recif-audit/{done.run}", "agents/root/étude/JOURNAL.md")
    assert "root/étude work-1" in project.recif("logs", done.run, decomposed).out


@pytest.mark.parametrize(
    "goal",
    [
        "Votre objectif ici.",
        "<Décrivez votre objectif>",
        "[À compléter]",
        "A DEFINIR",
        "Your goal here",
        "TODO",
    ],
)
def test_a_placeholder_is_no_goal(project, french, goal):
    refused = project.recif("run", goal, "--yes")

    assert refused.code == 2
    assert "ne dit pas ce qui est attendu" in refused.err


@pytest.mark.parametrize("goal", ["Liste ce qui reste à faire", "Résume ton objectif de vente", "修复 TODO"])
def test_a_goal_that_only_holds_such_words_is_one(project, goal):
    assert project.recif("run", goal, "--dry-run").code == 0


def test_a_missing_program_is_seen_when_the_shell_speaks_french_too(project, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "fr")

    refused = project.recif("run", "Goal", "--check", "introuvable-ici --all", "--yes")

    assert refused.code == 2
    assert "a besoin de « introuvable-ici »" in plain(refused.err)
