import re
import runpy
import sys

import pytest


@pytest.fixture
def demo(tmp_path, monkeypatch):
    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["nn", *arguments])
        runpy.run_module("nn", run_name="__main__")

    return run


def test_the_demo_learns_xor_and_says_where_its_drawing_is(demo, tmp_path, capsys):
    demo()
    output = capsys.readouterr().out
    rows = re.findall(r"^\[(\d), (\d)\] +\d +([\d.]+)$", output, re.MULTILINE)
    assert len(rows) == 4
    assert all(abs(float(prediction) - (a != b)) < 0.1 for a, b, prediction in rows)
    assert str(tmp_path.resolve() / "xor.svg") in output
    assert ">REPEAT<" in (tmp_path / "xor.svg").read_text("utf-8")


def test_the_output_path_chooses_the_format(demo, tmp_path):
    demo("-o", "steps.html")
    assert [path.name for path in tmp_path.iterdir()] == ["steps.html"]


def test_a_bad_path_is_a_usage_error(demo, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        demo("--output", "missing/xor.svg")
    assert "there is no folder missing" in capsys.readouterr().err
    assert not [*tmp_path.iterdir()]


def test_help_names_the_option(demo, capsys):
    with pytest.raises(SystemExit, match="0"):
        demo("--help")
    assert "--output PATH" in capsys.readouterr().out
