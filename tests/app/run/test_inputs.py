"""Bad input is refused by name with nothing created, and unusual input simply works."""

import json

import pytest
from support.project import task

TOML_PLAN = 'goal = "Récif à marée basse"\n\n[[tasks]]\nname = "a"\ngoal = """\nÉcris\nça"""\n'
YAML_PLAN = "tasks:\n  - name: a\n    goal: |\n      Écris\n      ça\n    checks: true\n    needs:\n"
JSON_PLAN = json.dumps(
    {"Goal": "Récif", "tasks": [{"name": " a ", "goal": "Écris\nça"}]}, indent=1, ensure_ascii=False
)


def assert_refused(project, done, *words):
    assert (done.code, done.status) == (2, "error"), done
    assert all(word in done.err for word in words), done.err
    assert not (project.root / ".recif").exists()
    assert not project.sessions()
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert len(project.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["  "], ["goal is empty"]),
        (["--goal-file", "nowhere.md"], ["nowhere.md", "No such file"]),
        (["Goal", "--runtime", "claud"], ["Did you mean 'claude'"]),
        (["Goal", "--runtime", "claude"], ["claude", "nstall"]),
        (["Goal", "--protect", "!"], ["not a glob"]),
        (["Goal", "--jobs", "0"], ["--jobs", "greater than 0"]),
        (["Goal", "--budget-usd", "inf"], ["--budget-usd", "finite"]),
        (["Goal", "--quality", "reveiw"], ["Did you mean 'review'"]),
        (["Goal", "--check", "no-such-program -q | cat"], ["'no-such-program'", "not installed"]),
    ],
)
def test_bad_flags(project, args, words):
    assert_refused(project, project.run(*args), *words)


@pytest.mark.parametrize(
    ("flag", "name", "text", "words"),
    [
        ("--plan", "p.toml", 'goal = "x"\n[[tasks]\n', ["p.toml", "line 2"]),
        ("--plan", "p.json", '{"goal": "x",\n "tasks": [}', ["p.json", "line 2"]),
        ("--plan", "p.yaml", "goal: x\ntasks: [a\n", ["p.yaml", "line"]),
        (
            "--plan",
            "p.yaml",
            "tasks:\n- name: a\n  gaol: x\n",
            ["line 3", "tasks[1].gaol", "Did you mean 'goal'"],
        ),
        ("--plan", "p.yaml", "tasks: [{name: ../a, goal: x}]", ["p.yaml", "not safe"]),
        ("--plan", "p.yaml", "tasks: [{name: a, goal: x}, {name: A, goal: x}]", ["Two tasks"]),
        (
            "--plan",
            "p.yaml",
            "tasks: [{name: api, goal: x}, {name: b, goal: x, needs: apii}]",
            ["mean 'api'"],
        ),
        ("--plan", "p.json", "[" * 100_000, ["p.json"]),
        ("--plan", "p.toml", "", ["p.toml", "empty"]),
        ("--plan", "p.yaml", "tasks:\n\t- name: a\n", ["line 2", "not tabs"]),
        ("--config", "c.toml", "\nmax_agent = 3\n", ["c.toml, line 2", "Did you mean 'max_agents'"]),
        ("--config", "c.toml", '[runtimes.x]\ncomand = ["x"]\n', ["runtimes.x.comand", "mean 'command'"]),
        ("--config", "c.toml", 'jobs = "many"\n', ["line 1", "'jobs'", "integer"]),
        ("--config", "c.toml", "version = 7\nnovelty = 1\n", ["format 7", "Upgrade"]),
        ("--config", "c.toml", 'setup = "echo broken; exit 3"\n', ["set-up failed", "broken"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(project, flag, name, text, words):
    (project.desk / name).write_text(text)
    assert_refused(project, project.run("Goal", flag, project.desk / name), *words)


def test_no_repository(empty_folder):
    done = empty_folder.run("Goal")

    assert (done.code, "--init" in done.err, list(empty_folder.root.iterdir())) == (2, True, [])


def test_no_runtime_says_how_to_get_one_and_doctor_agrees(project):
    (config := project.desk / "none.toml").write_text(
        'runtime = ""\n[runtimes.scripted]\ncommand = ["gone"]\n'
    )
    assert_refused(project, project.run("Goal", "--config", config), "No agent runtime", "npm install")

    sick, well = project.recif("doctor", "--config", config), project.recif("doctor")
    assert (sick.code, "Not ready" in sick.out) == (1, True)
    assert (well.code, "Ready, with scripted" in well.out) == (0, True)


def test_with_none_named_it_says_which_runtime_it_found(project):
    project.configure(runtime="")
    assert "this run uses scripted" in project.run("Goal").err


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("p.toml", TOML_PLAN, "utf-8-sig"),
        ("p.YML", YAML_PLAN, "utf-16"),
        ("p.json", JSON_PLAN, "utf-16-be"),
        ("plan", TOML_PLAN, "cp1252"),
    ],
    ids=lambda value: value[:9],
)
def test_files_as_windows_saves_them(project, name, text, encoding):
    (project.desk / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (project.desk / "c.toml").write_bytes('Quality = "Standard"\r\nmax-agents = 2\r\n'.encode(encoding))
    done = project.run("--plan", project.desk / name, "--config", project.desk / "c.toml")

    assert done.status == "delivered"
    assert [session.goal for session in project.sessions()] == ["Écris\nça"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", '// Mine\n{"tasks": [{"name": "a", "goal": "See http://a,]",},],}'),
        ("p.toml", '```toml\n[[tasks]]\nname\u00a0= "a"\ngoal =\u00a0"See http://a,]"\n```\n'),
    ],
    ids=["json", "toml"],
)
def test_files_as_people_paste_them(project, name, text):
    (project.desk / name).write_text(text)

    assert (
        project.run("--plan", project.desk / name, "--dry-run").charter["brief"]["goal"] == "See http://a,]"
    )


def test_a_long_french_goal_from_a_subfolder_of_a_repository_with_no_commit(empty_folder):
    project, goal = empty_folder, "Écris « l'été » {{ x }} $(touch pwned)\n" * 6000
    project.git("init", "--quiet")
    (project.root / "sub").mkdir()
    (project.desk / "goal.md").write_text(goal, "utf-16")
    done = project.run(
        "--goal-file", project.desk / "goal.md", "--check", "test -f root.txt", cwd=project.root / "sub"
    )

    assert len(goal) > 200_000
    assert all(goal.strip() in session.prompt for session in project.sessions())
    assert project.files(done.branch) == {"root.txt"}
    assert project.recif("apply").code == 0
    assert (project.root / "root.txt").exists()


def test_a_script_that_is_yet_to_be_written_is_no_preflight_failure(project):
    project.script('if step == "work": write("go.sh", "true"); os.chmod("go.sh", 0o755)')
    assert project.run("Goal", "--check", "./go.sh").status == "delivered"


def test_uncommitted_changes_are_left_alone_and_seen_only_in_a_snapshot(project):
    project.write({"README.md": "Edited.\n", "new.txt": "New.\n"})
    project.git("add", "README.md")
    status = project.git("status", "--porcelain")
    plain, snapshot = (
        project.run(*project.plan(task("a"))),
        project.run(*project.plan(task("b")), "--snapshot"),
    )

    assert "--snapshot" in plain.err
    assert ["new.txt" in session.files for session in project.sessions()] == [False, True]
    assert project.show(snapshot.branch, "README.md") == "Edited."
    assert project.git("status", "--porcelain") == status


def test_a_dry_run_shows_the_resolved_settings_and_starts_nothing(project):
    project.configure(jobs=7, setup="touch made", max_depth=5)
    done = project.recif("run", "Goal", "--check", f"touch {project.desk}/ran", "--jobs", 2, "--dry-run")

    assert all(text in done.out for text in ("jobs = 2", "max_depth = 5", "touch made", "agent.py"))
    assert (done.code, project.sessions(), (project.desk / "ran").exists()) == (0, [], False)
    assert not (project.root / ".recif").exists()


@pytest.mark.parametrize(
    ("flag", "name", "text", "words"),
    [
        ("--goal-file", "g.md", "x" * 2_000_001, "longer than 2,000,000"),
        ("--plan", "p.json", '{"tasks": ' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        (
            "--plan",
            "p.yaml",
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "200000 values",
        ),
    ],
    ids=["long goal", "deep plan", "alias bomb"],
)
def test_what_is_too_large_is_refused(project, flag, name, text, words):
    (project.desk / name).write_text(text)
    assert_refused(project, project.run(flag, project.desk / name), words)


def test_a_file_with_no_end_is_refused(project):
    assert_refused(project, project.run("--goal-file", "/dev/zero"), "larger than 100 MB")


@pytest.mark.parametrize(
    ("path", "check", "fix"),
    [("check.sh", "sh check.sh", "--snapshot"), ("tools/check", "tools/check --quick", "`copy`")],
)
def test_a_check_that_names_a_file_which_agents_will_not_see_is_refused(project, path, check, fix):
    project.commit({".gitignore": "tools/\n"})
    project.write({path: "#!/bin/sh\ntest -f root.txt\n"})
    (project.root / path).chmod(0o755)

    refused = project.run("Goal", "--check", check)

    assert (refused.code, path in refused.reason, fix in refused.fix, project.steps) == (2, True, True, [])
    project.configure(copy=["tools"])
    assert project.run("Goal", "--check", check, "--snapshot").status == "delivered"


def test_a_check_that_the_shell_cannot_read_is_refused_but_not_one_that_exits_with_2(project):
    refused = project.run("Goal", "--check", "grep -q 'done root.txt")
    assert (refused.code, "quotes" in refused.fix, project.steps) == (2, True, [])
    assert project.run("Goal", "--check", "grep -q root root.txt").status == "delivered"
