"""A key means the same however it is spelt, in whichever layer it stands."""

from recif.app.settings import load_config


def test_layers_merge_whatever_the_dashes_and_case_of_their_keys(tmp_path, monkeypatch):
    files = {
        "home/recif/config.toml": "[session]\nmax_turns = 1\nIdle-Time = 7\n"
        "[runtimes.My-Model]\nBase-URL = 'a'\noptions = { Top-K = 1 }\n",
        ".recif/config.toml": "[Session]\nmax-turns = 2\n[runtimes.My-Model]\napi-key-env = 'KEY'\n",
        ".recif/teams/crew/team.toml": "[SESSION]\nMax_Turns = 3\nmax-time = 9\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))

    with_team = load_config(tmp_path, tmp_path, {"team": "crew"})
    with_settings = load_config(tmp_path, tmp_path, {"settings": {"session": {"max_turns": 4}}})

    assert (with_team.session.max_turns, with_team.session.max_time, with_team.session.idle_time) == (3, 9, 7)
    assert with_settings.session.max_turns == 4
    runtime = with_team.runtimes["My-Model"]
    assert (runtime.base_url, runtime.api_key_env, runtime.options) == ("a", "KEY", {"Top-K": 1})
