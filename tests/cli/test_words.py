import json
import subprocess
import sys

import numpy as np
from support import FIXTURES

NEZHA = FIXTURES / "tiny-nezha"


def test_embed_prints_vectors_and_nothing_else_without_pytorch(tmp_path):
    case = json.loads((NEZHA / "expected.json").read_text("utf-8"))[1]
    program = "import sys; sys.modules['torch'] = None; from ms_finkw.cli import main; main()"
    command = [sys.executable, "-c", program, "embed", "--layer", "-1", "--model", NEZHA]
    result = subprocess.run([*command, case["text"]], capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (
        0,
        "running on cpu\n",
        [],
    )
    np.testing.assert_allclose(json.loads(result.stdout), case["mean_of_last_layer"], atol=1e-4)


def test_similarity_prints_a_line_for_each_word(finkw, tiny_bert):
    result = finkw("similarity", "股票", "债券", "股票", "--model", tiny_bert)
    (first, cosine), second = (line.split("\t") for line in result.out.splitlines())
    assert (first, second) == ("债券", ["股票", "1.0000"])
    assert float(cosine) < 1


def test_extract_prints_a_line_for_each_line(finkw, file, tiny_scorer):
    path = file("documents.txt", "股票和债券的利率\n\n黄金\n", "gbk")
    result = finkw("extract", path, "--top", 2, "--scorer", tiny_scorer)
    rows = [json.loads(line)["keywords"] for line in result.out.splitlines()]
    assert list(map(len, rows)) == [2, 0, 1]
    assert rows[2][0]["word"] == "黄金"
    assert 1 > rows[0][0]["score"] >= rows[0][1]["score"] > 0
