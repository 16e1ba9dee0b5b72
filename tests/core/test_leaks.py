import json
import re
import subprocess
import sys
from random import Random

import pytest
from support.tokens import SETTINGS, look_alikes, passwords, secrets

from recif.core.secrets.leaks import find_leaks, without_leaks
from recif.core.secrets.masking import Masker

SECRETS = secrets(Random(7))


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_every_format_is_found_on_its_line_and_never_shown(setting):
    for name, secret in SECRETS.items():
        leaks = find_leaks("Première ligne\n\n" + setting.format(secret))
        assert [(leak.line, leak.kind) for leak in leaks] == [(3, "secret")], name
        assert "[masked]" in leaks[0].excerpt
        assert secret[-24:-16] not in leaks[0].excerpt or name.endswith(("password", "URL")), name


def test_look_alikes_are_neither_found_nor_masked():
    for text in look_alikes(Random(7)):
        assert (find_leaks(text), Masker().text(text)) == ([], text)


@pytest.mark.parametrize(
    "parts",
    [("", "home", "ada", "x"), ("", "Users", "ada"), ("C:", "Users", "ada", "x"), ("file://", "home", "ada")],
)
def test_machine_paths_are_found_plain_and_escaped(parts):
    path = ("\\" if parts[0] == "C:" else "/").join(parts)
    for text in (f"See {path}", json.dumps(f"log\n{path}"), json.dumps(path).replace("/", "\\/")):
        (leak,) = find_leaks(text)
        assert (leak.rule, leak.kind, "ada" in leak.excerpt) == ("machine-path", "path", False)


@pytest.mark.parametrize(
    "form",
    [
        "The password is {}.",
        "Le mot de passe est {}",
        "Mot de passe : « {} »",
        'DB_PASSWORD="{}"',
        '{{"password": "{}"}}',
        "The password for the staging database is {}.",
    ],
)
@pytest.mark.parametrize("password", ["Soleil2026", "tr0ub4dor&3", "marmalade"])
def test_stated_passwords_are_found(form, password):
    assert password not in without_leaks(form.format(password))


def test_a_plain_word_or_a_phrase_is_a_password_where_only_one_can_stand():
    stated, masker = passwords("first")[0], Masker()
    assert [text for password, text in stated if password in without_leaks(text)] == []
    logged = [(password, json.dumps(f"log\n{text}\n", ensure_ascii=False)) for password, text in stated]
    unmasked = [text for password, text in [*stated, *logged] if password in masker.text(text)]
    assert [text for text in unmasked if not re.search("password is|wifi est", text)] == []


def test_labels_variables_and_remarks_are_no_passwords():
    assert [text for text in passwords("first")[1] if find_leaks(text)] == []


def test_a_log_keeps_what_a_sentence_says_of_a_password():
    assert (
        Masker().text(remark := "Here the password is world-readable twice; the password is garbage.")
        == remark
    )


def test_a_service_account_is_found_even_without_its_key():
    account = json.dumps({"type": "service" + "_account", "client_email": "a@b.example"}, indent=1)
    assert [(leak.rule, leak.line) for leak in find_leaks(account)] == [("service-account", 2)]


def test_an_excerpt_masks_its_neighbours_too():
    first, second = find_leaks(f"a {SECRETS['GitHub']} é {SECRETS['Pulumi']} c")
    assert first.excerpt == second.excerpt == "a [masked] é [masked] c"


def test_logs_keep_everything_around_a_secret(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plain-value-1")
    text = f"curl {SECRETS['Database URL']} plain-value-1\n{SECRETS['RSA key']}\nand so on"
    assert (
        Masker().text(text)
        == "curl postgres://app:[masked]@db.internal:5432/app [masked]\n[masked]\nand so on"
    )


@pytest.mark.parametrize(
    "unit",
    ["sk-", "eyJ-", "a", "password ", "token=", "://a:", "1", " ", "M-", "Aa", "mysql ", "pwd,\n", "pwd."],
)
def test_repetitive_text_is_masked_without_hanging(unit):
    assert Masker().text(unit * 50_000 + " " + SECRETS["GitHub"]).endswith(" [masked]")


def test_masking_needs_only_the_standard_library():
    probe = (
        "import sys, recif.core.secrets.masking; print({'pydantic', 'kingfisher_sdk'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


@pytest.mark.parametrize(
    "form",
    [
        "**Password:** {}",
        "Server=db;Uid=sa;Pwd={};",
        "Log in as admin with password {}",
        "Connectez-vous avec le mot de passe {}",
        "The admin password has been set to {}",
        "psql --password {}",
        "<password>{}</password>",
        "postgres://bob:p@{}@db/shop",
    ],
)
def test_passwords_are_found_as_people_write_them(form):
    password = "Soleil" + "2026"
    assert password not in without_leaks(form.format(password)) + Masker().text(form.format(password))


@pytest.mark.parametrize("form", ["**API key:** {}", "ENCRYPTION_KEY={}", "https://{}@github.com/a/b.git"])
def test_a_key_with_no_prefix_is_found_by_its_place(form):
    assert find_leaks(form.format(Random(1).randbytes(20).hex()))


@pytest.mark.parametrize(
    "text",
    [
        "GET /home/inbox",
        "The feed is served at /home/feed.",
        "See /Users/123",
        "WORKDIR /home/app",
        "password: Vec<u8>,",
        "http://localhost:3000?email=a@b.example",
    ],
)
def test_routes_and_types_are_no_leaks(text):
    assert find_leaks(text) == []
