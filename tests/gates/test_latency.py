import reportgen
from reportgen.inference.runtime.network import Network
from tests.saved_reports.model_runs import SAMPLE_DATA


def test_a_latency_gate_never_rests_on_a_cached_figure(monkeypatch, tmp_path):
    def evaluate(taking_ms, **options):
        monkeypatch.setattr(Network, "run", lambda network, feeds: (run(network, feeds)[0], taking_ms))
        data = SAMPLE_DATA / "aerial/annotations/instances_val.json"
        return reportgen.evaluate(data, SAMPLE_DATA / "models/v1.onnx", no_map=True, resamples=100, **options)

    monkeypatch.setenv("REPORTGEN_CACHE", str(tmp_path))
    run, gates = Network.run, {"max_latency_ms": 50}
    first, cached, gated = evaluate(10), evaluate(99), evaluate(99, gates=gates)
    assert [output.summary.model.latency_ms for output in (first, cached, gated)] == [10, 10, 99]
    assert not gated.passed
    assert reportgen.diff(first, first, gates=gates, resamples=100).passed
    assert not reportgen.diff(first, cached, gates=gates, resamples=100).passed
