"""run_ascend.sh in made-up installations of CANN, up to the pip command that it would run."""

import shutil
import subprocess

import pytest
from support import ROOT

TOOLS = "bash", "cat", "cksum", "dirname", "sed"
PLACES = "conda/Ascend/cann", "home/Ascend/ascend-toolkit", "home/Ascend/nnae"


@pytest.fixture
def run(tmp_path, file):
    """The machine has only a few tools, and its pip stops the script once it is asked."""
    (tmp_path / "bin").mkdir()
    for tool in TOOLS:
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    for name in "pip", "python":
        file(f"venv/bin/{name}", '#!/bin/sh\necho "$ASCEND_OPP_PATH $*"\nexit 7').chmod(0o755)
    folders = {"PATH": "bin", "HOME": "home", "CONDA_PREFIX": "conda", "FINKW_VENV": "venv"}
    environment = {name: str(tmp_path / folder) for name, folder in folders.items()}
    return lambda *flags: subprocess.run(
        [ROOT / "run_ascend.sh", *flags], env=environment, capture_output=True, text=True
    )


@pytest.fixture
def install(file):
    def write(place, version):
        home = file(f"{place}/latest/compiler/version.info", f"Version={version}\n").parents[1]
        exports = f"export ASCEND_HOME_PATH={home} ASCEND_OPP_PATH={home}/opp"
        file(f"{place}/set_env.sh", f"{exports} PYTHONPATH={home}/python:$PYTHONPATH\n")

    return write


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("version", "mindspore"),
    [("7.7.0.1.238", "2.7.0"), ("8.2.0.0.201", "2.10.*"), ("9.1.0", "2.10.*")],
)
def test_the_mindspore_that_accepts_the_cann_is_installed(run, install, place, version, mindspore):
    install(place, version)
    result = run()
    assert result.returncode == 7
    assert f"{place}/latest/opp -m pip install" in result.stderr
    assert f".[ascend] mindspore=={mindspore}\n" in result.stderr


@pytest.mark.parametrize("version", ["7.6.0.1.220", "8.0.RC3", "10.0.0"])
def test_a_cann_that_none_accepts_is_refused_with_the_table(run, install, version):
    """CANN 8.0.0 calls itself 7.6."""
    install(PLACES[1], version)
    result = run()
    assert result.returncode == 2
    assert "8.2, 8.3, 8.5, 9.0, 9.1" in result.stderr
    assert "pip install" not in result.stderr


def test_without_cann_only_help_and_a_rehearsal_go_on(run):
    assert "set_env.sh is in none of these folders" in run().stderr
    assert run("--help").returncode == 0
    assert run("--device=cpu").stderr.endswith("--editable .\n")


@pytest.mark.parametrize(
    ("tool", "command"), [("conda", "conda create --yes --prefix"), ("other", "uv venv --seed")]
)
def test_python_3_9_gets_the_command_that_helps(run, install, file, tmp_path, tool, command):
    install(PLACES[0], "8.2.0.0.201")
    shutil.rmtree(tmp_path / "venv")
    for name in "python3", tool:
        file(f"bin/{name}", "#!/bin/sh\nexit 1").chmod(0o755)  # as 3.9 answers the version's check
    result = run()
    assert result.returncode == 2
    assert command in result.stderr.splitlines()[-1]
