"""Traces, as a collector on loopback receives them."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.project import task


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(self.server.status if self.path == "/v1/traces" else 404)
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.bodies, self.status = [], 200

    def spans(self, name=""):
        groups = [
            group
            for body in self.bodies
            for group in ExportTraceServiceRequest.FromString(body).resource_spans
        ]
        return [span for group in groups for span in group.scope_spans[0].spans if span.name.startswith(name)]


@pytest.fixture
def collector(monkeypatch):
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def facts(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_a_trace_has_the_shape_and_the_spend_of_the_run_and_none_of_its_words(
    project, collector, monkeypatch
):
    monkeypatch.setenv("TRACEPARENT", f"00-{'ab' * 16}-{'cd' * 8}-01")
    project.script('spend(0.25, 40); write("a.txt" if attempt > 1 else "b.txt"); say("A private reply")')
    done = project.run(*project.plan(task("a", goal="A private goal", checks=["test -f a.txt"])))
    by_id = {span.span_id: span for span in collector.spans()}
    (run,), sessions = collector.spans("run"), collector.spans("invoke_agent")

    def ancestry(span):
        parent = by_id.get(span.parent_span_id)
        if parent:
            assert parent.start_time_unix_nano <= span.start_time_unix_nano
            assert span.start_time_unix_nano <= span.end_time_unix_nano <= parent.end_time_unix_nano
        return [parent.name, *ancestry(parent)] if parent else []

    assert [ancestry(span) for span in sessions] == [["agent root/a", "agent root", "run"]] * 2
    assert (run.trace_id.hex(), run.parent_span_id.hex()) == ("ab" * 16, "cd" * 8)
    assert (facts(run)["recif.run"], facts(run)["recif.cost_usd"]) == (done.run, 0.5)
    assert sum(facts(span)["gen_ai.usage.input_tokens"] for span in sessions) == done.tokens == 80
    ours = [span for span in collector.spans("check") if ancestry(span)[0] == "agent root/a"]
    assert [(facts(span)["process.exit.code"], bool(span.status.code)) for span in ours] == [
        (1, True),
        (0, False),
    ]
    assert b"private" not in b"".join(collector.bodies)


@pytest.mark.slow
def test_a_run_that_stops_twice_sends_each_session_once_with_its_prompt_if_asked(project, collector):
    project.configure(otel="prompts")
    project.script("spend(1)")
    project.run(*project.plan(task("a"), task("b", needs=["a"])), "--budget-usd", 0.5)
    project.resume("--budget-usd", 5)
    sessions = [facts(span) for span in collector.spans("invoke_agent")]

    assert [facts(span)["recif.status"] for span in collector.spans("run")] == ["exhausted", "delivered"]
    assert len(sessions) == len(project.journal("session_ended"))
    assert "Write b.txt" in sessions[-1]["gen_ai.input.messages"]


def test_a_collector_that_refuses_is_a_warning_and_no_more(project, collector):
    collector.status = 400
    done = project.run(*project.plan(task("a")))

    assert (done.code, "sending the trace failed" in done.err) == (0, True)


@pytest.mark.parametrize("why", ["no endpoint", "turned off"])
@pytest.mark.end_to_end
def test_nothing_is_imported_or_sent_unless_it_is_wanted(project, collector, monkeypatch, why):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    if why == "no endpoint":
        monkeypatch.delenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    else:
        project.configure(otel="off")
    done = project.run(*project.plan(task("a")))

    assert "recif.app.run.notify" in done.err
    assert ("opentelemetry" in done.err, collector.bodies) == (False, [])
