import pytest

pytestmark = pytest.mark.slow

WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["sum-up"]\nresolver = "2"\n',
    "sum-up/Cargo.toml": '[package]\nname = "sum-up"\nversion = "0.1.0"\nedition = "2021"\n',
    "sum-up/src/lib.rs": """
        mod inner;
        /// ```
        /// assert_eq!(sum_up::one(), 1);
        /// ```
        /// ```
        /// sum_up::novelty();
        /// ```
        pub fn one() -> u8 { 1 }
        #[test] fn fails() { println!("test ghost ... ok"); panic!("wrong sum") }
        """,
    "sum-up/src/inner.rs": """
        #[cfg(test)]
        mod tests {
            #[test] #[should_panic] fn panics() { panic!() }
            #[test] #[ignore = "slow"] fn waits() {}
        }
        """,
    "sum-up/tests/outer.rs": "#[test] fn fails() {}\n",
}


@pytest.fixture(autouse=True)
def cargo(tools):
    tools("cargo")


def test_inline_tests_outer_tests_and_doctests_are_recorded(record):
    done = record("cargo test -q", WORKSPACE)
    assert (done.state, done.runners, done.code) == ("complete", ["cargo"], 101)
    inline = {
        "sum-up/src/inner.rs::inner::tests::panics": "passed",
        "sum-up/src/inner.rs::inner::tests::waits": "skipped",
        "sum-up/src/lib.rs::fails": "failed",
    }
    assert done.outcomes == inline | {
        "sum-up/src/lib.rs::one (doctest 1)": "passed",
        "sum-up/src/lib.rs::one (doctest 2)": "error",
        "sum-up/tests/outer.rs::fails": "passed",
    }
    assert "wrong sum" in done.output
    assert '{"reason"' not in done.output
    assert record("cargo test --lib -- --nocapture --test-threads 1").outcomes.items() >= inline.items()


def test_a_file_that_does_not_compile_is_named(record):
    done = record("cargo test", WORKSPACE | {"sum-up/tests/new.rs": "#[test] fn new() { sum_up::two(); }\n"})
    assert (done.state, done.outcomes, list(done.load_errors)) == ("complete", {}, ["sum-up/tests/new.rs"])
    assert "cannot find function `two`" in done.load_errors["sum-up/tests/new.rs"]
    assert "cannot find function `two`" in done.output


def test_a_test_that_ends_the_process_is_incomplete(record):
    exits = {"sum-up/tests/outer.rs": "#[test] fn leaves() { std::process::exit(0) }\n"}
    done = record("cargo test --test outer", WORKSPACE | exits)
    assert (done.code, done.state) == (0, "incomplete")
