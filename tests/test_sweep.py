from scripts import sweep
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.samples import sample_names


def test_the_full_sweep_has_every_scalar_value():
    assert len(set(sweep.code_points(None, 0))) == 1_112_064


def test_a_sample_of_code_points_agrees_on_every_sample(capsys):
    models = [f"sample:{name}" for name in sample_names()]
    assert sweep.main([*models, "--sample", "1500"]) == 0
    assert capsys.readouterr().out.count("1,500 code points, 0 disagreements") == len(models)


def test_a_disagreement_is_named(monkeypatch):
    encode = Pipeline.encode
    monkeypatch.setattr(Pipeline, "encode", lambda p, t, *f: encode(p, t.replace("é", "e"), *f))
    found = sweep.sweep_block("sample:byte-bpe", range(0xE0, 0xF0))
    assert [line.partition(":")[0] for line in found] == [r"encode '\xe9'", r"encode 'to\xe9ken'"]


def test_a_missing_model_is_not_a_pass(tmp_path, capsys):
    assert sweep.main(["--folder", str(tmp_path), "--sample", "1"]) == 2
    assert "gpt2" in capsys.readouterr().err
