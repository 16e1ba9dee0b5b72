"""Sends spans to an OpenTelemetry collector. It needs the `otel` extra, so import it only to use it."""

from __future__ import annotations

import os

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode, Tracer, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import recif
from recif.core.errors import RecifError
from recif.reports.spans import Span

_BATCH = 512


def _record(tracer: Tracer, span: Span, parent: Context) -> None:
    known = {name: value for name, value in span.attributes.items() if value is not None}
    recorded = tracer.start_span(span.name, parent, attributes=known, start_time=int(span.start * 1e9))
    if span.error:
        recorded.set_status(StatusCode.ERROR)
        recorded.set_attribute("error.type", span.error)
    for child in span.children:
        _record(tracer, child, set_span_in_context(recorded))
    recorded.end(int(span.end * 1e9))


def export(trace: Span) -> None:
    """Through a provider of its own, so that a program that embeds Récif keeps its own set-up."""
    resource = Resource.create({"service.name": "recif"}).merge(OTELResourceDetector().detect())
    provider, finished = TracerProvider(resource=resource, shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(finished))
    caller = TraceContextTextMapPropagator().extract({"traceparent": os.environ.get("TRACEPARENT", "")})
    _record(provider.get_tracer("recif", recif.__version__), trace, caller)
    spans, exporter = finished.get_finished_spans(), OTLPSpanExporter()
    try:
        for first in range(0, len(spans), _BATCH):
            if exporter.export(spans[first : first + _BATCH]) is not SpanExportResult.SUCCESS:
                fix = (
                    "Check OTEL_EXPORTER_OTLP_ENDPOINT: it should take OTLP over HTTP, usually on port 4318."
                )
                raise RecifError("The collector did not take it.", fix)
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
