from pathlib import Path

import pytest

from recif.testing import tally

DEBIAN_LIBRARIES = Path("/usr/share/maven-repo")
JAVA = {
    "src/test/java/shop/CartTest.java": """
        package shop;
        import org.junit.*;
        public class CartTest {
            @Test public void passes() {}
            @Test public void fails() { Assert.fail(); }
            @Test public void raises() { throw new IllegalStateException(); }
            @Test @Ignore public void waits() {}
        }
        """
}
NEW_JAVA = {"src/test/java/shop/NewTest.java": "package shop;\nclass NewTest { Novelty novelty; }\n"}
JAVA_OUTCOMES = {
    f"src/test/java/shop/CartTest.java::shop.CartTest::{name}": outcome
    for name, outcome in {
        "passes": "passed",
        "fails": "failed",
        "raises": "failed",
        "waits": "skipped",
    }.items()
}
PASSING = '<testsuite><testcase classname="A" name="a"/></testsuite>'


def plugin(name):
    versions = (DEBIAN_LIBRARIES / "org/apache/maven/plugins" / name).glob("*/*.jar")
    if not (jar := max(versions, default=None)):
        pytest.skip(f"{name} is missing: install the Debian packages that .ci/run names")
    return f"<plugin><artifactId>{name}</artifactId><version>{jar.parent.name}</version></plugin>"


@pytest.mark.slow
def test_maven_is_recorded_and_its_old_reports_are_not(record, tools, tmp_path):
    tools("mvn")
    plugins = "".join(plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire"))
    pom = f"""
        <project><modelVersion>4.0.0</modelVersion>
        <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
        <properties>
          <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
        </properties>
        <dependencies><dependency>
          <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
        </dependency></dependencies>
        <build><plugins>{plugins}</plugins></build></project>
        """
    mirror = f"<id>debian</id><mirrorOf>*</mirrorOf><url>{DEBIAN_LIBRARIES.as_uri()}</url>"
    local = f"<localRepository>{tmp_path}/libraries</localRepository>"
    settings = f"<settings>{local}<mirrors><mirror>{mirror}</mirror></mirrors></settings>"
    command = "mvn -B -q -s settings.xml test"
    done = record(command, JAVA | {"pom.xml": pom, "settings.xml": settings})
    assert (done.state, done.runners, done.outcomes) == ("complete", ["maven"], JAVA_OUTCOMES)
    done = record(command, NEW_JAVA)
    assert (done.runners, done.outcomes, list(done.load_errors)) == (["maven"], {}, list(NEW_JAVA))


def test_reports_and_compiler_errors_in_the_form_of_gradle_are_read(record):
    report = """
        <testsuite name="shop.CartTest" tests="4" skipped="1" failures="2" errors="0">
          <testcase name="waits" classname="shop.CartTest"><skipped/></testcase>
          <testcase name="passes" classname="shop.CartTest"/>
          <testcase name="raises" classname="shop.CartTest"><failure type="IllegalStateException"/></testcase>
          <testcase name="fails" classname="shop.CartTest"><failure type="AssertionError"/></testcase>
        </testsuite>
        """
    command = "mkdir -p build/test-results/test && mv report build/test-results/test/TEST-shop.CartTest.xml"
    done = record(command, JAVA | {"report": report})
    assert (done.state, done.runners, done.outcomes) == ("complete", ["gradle"], JAVA_OUTCOMES)
    [file] = NEW_JAVA
    said = f"$PWD/{file}:2: error: cannot find symbol\nExecution failed for task ':compileTestJava'."
    assert record(f'echo "{said}"', NEW_JAVA).load_errors == {file: f"{file}:2: error: cannot find symbol"}


def test_any_runner_is_read_through_a_glob(record):
    report = """
        <testsuites>
          <testcase name="outside" classname="test"><failure/></testcase>
          <testsuite name="carts"><testsuite file="spec/cart_spec.rb">
            <testcase name="twin"><error/></testcase>
            <testcase name="twin"/>
          </testsuite></testsuite>
        </testsuites>
        """
    files = {"report": report, "spec/cart_spec.rb": "", "out/old.xml": PASSING}
    done = record("mv report out/new.xml", files, junit=["./out/*.xml"])
    assert done.outcomes == {
        "test::outside": "failed",
        "spec/cart_spec.rb::twin": "error",
        "spec/cart_spec.rb::twin (2)": "passed",
    }
    assert done.files["test::outside"] == ""
    assert record("true", junit=["out/*.xml"]).state == "none"


@pytest.mark.parametrize(
    "report",
    [
        "",
        PASSING[:-5],
        "<html><testcase name='a'/></html>",
        PASSING.replace("<testsuite>", '<testsuite failures="1">'),
        f'<!DOCTYPE a [<!ENTITY b "c">]>{PASSING}',
        f'<?xml version="1.0" encoding="none-such"?>{PASSING}',
    ],
)
def test_a_damaged_report_is_unknown(record, report):
    done = record("mv report r.xml", {"report": report}, junit=["r.xml"])
    assert (done.state, done.outcomes) == ("unknown", {})
    assert done.detail.startswith("r.xml is damaged")


@pytest.mark.parametrize("command", [f"truncate -s {tally.MOST_BYTES + 1} r.xml", "mkfifo r.xml"])
def test_a_huge_or_endless_report_is_unknown_and_is_not_read(record, command):
    assert record(command, junit=["r.xml"]).state == "unknown"


@pytest.mark.parametrize("line", ["garbage", '["splendid", "a.py", "a"]', '["passed", 1, 2]'])
def test_a_damaged_report_of_a_hook_is_unknown(record, line):
    command = (
        """python -m unittest; for report in "$PYTHONPATH"/../reports/*; do cat line >>"$report"; done"""
    )
    done = record(command, {"line": f"{line}\n"})
    assert (done.state, done.detail) == ("unknown", "The report of unittest is damaged.")
