import pytest
from hypothesis import given
from hypothesis import strategies as st

from recif.core.session import Permissions
from recif.runtimes.guard.commands import refusal

WORKTREE = "/work/tree"
WRITER, READER, ANYTHING = Permissions(), Permissions(writes=False), Permissions(commands=["*"])

ORDINARY = [
    "",
    "pytest -q tests/test_x.py::test_a -k 'not slow' 2>&1 | tail -20",
    "PYTHONPATH=src python3.12 -m unittest discover",
    'python -c "import app; assert app.f(1) == 2\nprint(\\"git push\\")"',
    "sh check.sh && ./gradlew test && scripts/ci.sh --fast && .venv/bin/mycli --help",
    "bash -euo pipefail -c 'npm test -- -g login'",
    'test -f a.txt && [ "$(cat a.txt)" = hi ] && [[ $(wc -l < a.txt) -eq 1 ]]',
    "! grep -rq 'git push' docs",
    "cd web && npm ci && npx vitest run > ../out.log",
    "(cd /usr && ls) > listing.txt",
    "uv run --with pytest mycli check",
    "timeout -k 5 60 env CI=1 cargo test >/dev/null 2>&1",
    "find . -name '*.pyc' -exec rm {} \\; -o -name x | xargs -n 1 echo",
    "cat > notes.md <<'END'\ngit push `sudo x` $(claude)\nEND",
    "python - <<END\nprint(1)\nEND",
    'for f in *.py; do python "$f" || exit 1; done',
    "check() { test -s $1; }; check a",
    "PY=python3; $PY -V && ${PYTHON:-python3} -V",
    "python - <<'END' 2>&1 | tail\nprint('a')\nEND",
    'd=$(mktemp -d); trap \'rm -rf "$d"\' EXIT; cp a "$d/a"',
    "python app.py > /tmp/a-name-that-is-new.txt && diff <(sort a) expected",
    "sed -i '/^import/d' a.py && sed -i -e '/x/d' -e 's/a/b/' b.py",
    "git status --short && git diff --exit-code && git branch --show-current && git checkout -- a.py",
    "cp /etc/hostname . && ln -s /usr/bin/python3 py",
    "curl -fs http://127.0.0.1:8000/health",
    "command -v docker",
    "source .venv/bin/activate && make -j2 \\\n  test # then git push",
    "recif memory search ports",
    "cat > a.py <<'PY'\nPYTHON = 1\n  PY\nprint(\"it's\")\nPY\npython a.py",
    "cat > a.txt <<'END-OF' 2>&1 | tail; ls\ngit push\nEND-OF",
    "cat > a.txt <<< 'git push'",
    'TEST="python -m pytest"; $TEST -q',
    "nohup python app.py > app.log 2>&1 & disown; jobs; mapfile -t lines < app.log",
    "git branch -avv; git remote get-url origin; git config user.name; git symbolic-ref --short HEAD",
    f"touch {WORKTREE}/a",
]
NEVER = [
    "git push",
    "git -C . -c a.b=c push origin main",
    "/usr/bin/git 'pu'sh",
    "git >log push",
    "git -c alias.x=push x",
    "recif run goal",
    ".venv/bin/recif approve",
    "python -m recif resume --budget-usd 99",
    "uv run --with x recif tell go",
    "claude -p hi",
    "npx -y @openai/codex@latest exec",
    "sudo -u me gemini",
]
DISGUISES = [
    "true && {}",
    "ls | {}",
    "ls\n{} &",
    "({})",
    "if true; then {}; fi",
    "echo $({})",
    'echo "a $({}) b"',
    "echo `true` `{}`",
    "echo ${{x:-`{}`}}",
    "X=$({})",
    "cat <({})",
    "env -i A=1 {}",
    "env -S '{}'",
    "timeout 5 nice -n 1 nohup {}",
    "echo a | xargs -I X {}",
    "bash -lc '{}'",
    "eval '{}'",
    "trap '{}' EXIT",
    "find . -exec {} \\;",
    "sh <<END\n{}\nEND",
    "bash <<< '{}'",
    "cat <<END\n$({})\nEND",
    "cat <<END\n`{}`\nEND",
    "cat <<END && {}\ntext\nEND",
    "cat <<END; {}\ntext\nEND",
    'cat <<END 2>&1 | tail\n"$({})"\nEND',
    "ls # \\\n{}",
    "f() {{ {}; }}",
    "cat <<END\nENDPOINT '\nEND\n{} # '",
    "sh > log <<END; ls\n{}\nEND",
    "sh > log <<< '{}'",
    "DO='{}'; $DO",
]
OUTSIDE = [
    "echo x > ../a",
    "echo x >> /etc/a",
    "ls &> ~/a",
    'ls > "$HOME/a"',
    "OUT=/etc; touch $OUT/a",
    "touch ${OUT:-/etc}/a",
    "cd .. && touch a",
    "cd /etc; echo x > a",
    "cat <<END > ../a\nx\nEND",
    "ls | tee -a /etc/a",
    "rm -rf /",
    "rm -rf /tmp/",
    "rm -rf /tmp/*",
    "mv /etc/a .",
    "cp a ../b",
    "cp -t /etc a",
    "sed -i s/a/b/ ../a",
    "dd if=a of=/etc/a",
    "tar xf a.tar -C /opt",
    "find /etc -delete",
    "find /etc -exec rm {} +",
    "git -C ../other clean -fd",
    "echo x > /tmp/../etc/a",
    "echo x > .git",
    "rm -rf .git/hooks",
]


@pytest.mark.parametrize("command", ORDINARY)
def test_ordinary_work_is_allowed(command):
    assert refusal(command, WRITER, WORKTREE) is None


@pytest.mark.parametrize("command", NEVER + OUTSIDE)
def test_no_setting_allows(command):
    denial = refusal(command, ANYTHING, WORKTREE)
    assert (denial.action, denial.setting) == (command, "")
    assert "could not be read" not in denial.reason


@pytest.mark.parametrize("disguise", DISGUISES)
def test_it_sees_through(disguise):
    assert "never pushes" in refusal(disguise.format("git push"), ANYTHING, WORKTREE).reason
    assert refusal(disguise.format("git status"), WRITER, WORKTREE) is None


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("docker compose up", "docker"),
        ("git commit -m x", "git commit"),
        ("git config user.name Me", "git config"),
        ("git symbolic-ref HEAD refs/heads/x", "git symbolic-ref"),
        ("python -m pip install x", "pip install"),
        ("npm install -g x", "npm install -g"),
        ("cat a | sh", "sh"),
        ("$(cat name) x", "*"),
    ],
)
def test_a_denial_names_the_setting_that_lifts_it(command, prefix):
    assert refusal(command, WRITER, WORKTREE).setting == f'allow_commands = ["{prefix}"]'
    assert refusal(command, Permissions(commands=[prefix]), WORKTREE) is None


def test_a_prefix_is_whole_words_and_covers_one_command():
    permissions = Permissions(commands=["docker compose", "git"])
    for command in ("docker run x", "docker composer", "docker compose up; ssh host", "git push"):
        assert refusal(command, permissions, WORKTREE)


def test_fetching_follows_the_network_settings():
    remote, local = "curl https://example.invalid/localhost", "curl localhost:8000"
    assert "network = true" in refusal(remote, WRITER, WORKTREE).setting
    assert "loopback = true" in refusal(local, Permissions(loopback=False), WORKTREE).setting
    assert refusal(remote, Permissions(network=True), WORKTREE) is None


@pytest.mark.parametrize(
    "command",
    ["git log -3 | head", "sed -n 1,20p a", "rg x 2>/dev/null", "bash -c 'cat a'", "awk '$1 > 2 {print}' a"],
)
def test_a_reader_reads(command):
    assert refusal(command, READER, WORKTREE) is None


@pytest.mark.parametrize(
    "command",
    [
        *("echo x > a", "touch a", "python -c 1", "sh a.sh", "./cat a", "git add a", "git diff --output=a"),
        *("sed -i s/a/b/ a", "sed 'w b' a", "sort -o a a", "uniq a b", "find . -delete", "ls > $(echo a)"),
        "awk '{print > \"b\"}' a",
    ],
)
def test_a_reader_does_not_write_even_if_any_command_is_allowed(command):
    assert "read-only" in refusal(command, Permissions(writes=False, commands=["*"]), WORKTREE).reason


def test_links_and_neighbours_in_the_temporary_folder_are_outside(tmp_path):
    worktree = tmp_path / "tree"
    worktree.mkdir()
    (worktree / "link").symlink_to(tmp_path)
    assert refusal("touch a", WRITER, str(worktree)) is None
    for command in ("touch link/a", f"touch {tmp_path}/a"):
        assert "outside the worktree" in refusal(command, WRITER, str(worktree)).reason
    assert "mktemp" in refusal("touch /tmp/a-new-name", WRITER, WORKTREE, private_temp=False).reason


def test_a_change_of_folder_goes_back_the_way_it_came(tmp_path):
    (worktree := tmp_path / "tree").mkdir()
    (worktree / "link").symlink_to("/usr/lib")
    assert refusal("cd link; ls; cd ..; touch a", WRITER, str(worktree)) is None


def test_broken_shell_is_refused():
    assert "could not be read" in refusal("echo 'open", WRITER, WORKTREE).reason


PIECES = [*"\"'`$(){}<>|&;\\\n\0~é", "<<", "git", "sh", "-c", "find", "-exec", "env", "cd", "rm", "tar", " "]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["", " "]))
def test_any_text_gets_a_verdict(pieces, separator):
    denial = refusal(separator.join(pieces), WRITER, WORKTREE)
    assert denial is None or denial.reason
