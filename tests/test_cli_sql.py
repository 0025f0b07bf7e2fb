"""`parka sql`: statements, scripts, formats and the shell."""

import os
import pty
import select
import signal
import subprocess
import time

import pyarrow.parquet as pq
import pytest

import parka
from parka.sql._shell import completions
from support.terminal import PARKA

SCRIPT = """-- A comment; with a semicolon.
create table t (id int, name string) using hudi tblproperties (primaryKey = 'id');
insert into t values (1, 'é;'), /* two; */ (2, null);;
select * from t order by id
"""


def test_a_script_prints_rows_and_reports_commits_apart(parka_cli, tmp_path):
    result = parka_cli("sql", tmp_path / "lake", stdin=SCRIPT)
    assert (result.returncode, result.stdout) == (0, "id,name\n1,é;\n2,\n")
    assert "2 inserted" in result.stderr
    result = parka_cli(
        "sql", tmp_path / "lake", "select name from t where id = 1", "--format=jsonl", "--timing"
    )
    assert (result.stdout, result.stderr[:5]) == ('{"name":"é;"}\n', "Time:")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_script_as_editors_save_it(parka_cli, tmp_path, encoding):
    (tmp_path / "s.sql").write_bytes(SCRIPT.replace("\n", "\r\n").encode(encoding))
    result = parka_cli(
        "sql", tmp_path, "-f", tmp_path / "s.sql", "--output", tmp_path / "out.parquet"
    )
    if encoding == "cp1252":
        assert "s.sql, line 3: this is not UTF-8" in result.stderr
        assert [path.name for path in tmp_path.iterdir()] == ["s.sql"]
    else:
        assert pq.read_table(tmp_path / "out.parquet")["name"].to_pylist() == ["é;", None]


def test_a_script_stops_at_its_first_failure(parka_cli, tmp_path):
    (tmp_path / "s.sql").write_text(SCRIPT + ";\nselect nope from t;\ndrop table t")
    result = parka_cli("sql", tmp_path, "-f", tmp_path / "s.sql")
    assert result.returncode == 1
    assert "s.sql, line 6, column 8: there is no column nope" in result.stderr
    assert (tmp_path / "t").is_dir()


def test_a_query_that_fails_late_leaves_no_file(parka_cli, tmp_path):
    query = "select if(id < 3000000, id, raise_error('late')) from range(4000000)"
    result = parka_cli("sql", tmp_path, query, "--output", tmp_path / "out.csv")
    assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (1, "parka: late\n", [])


@pytest.mark.parametrize("flags", [["--format", "xml"], ["-f", "x.sql"], ["--threads", "0"]])
def test_wrong_usage_runs_nothing(parka_cli, tmp_path, flags):
    assert parka_cli("sql", tmp_path / "lake", "select 1", *flags).returncode == 2
    assert list(tmp_path.iterdir()) == []


def test_a_setting_is_printed_only_when_asked_for(parka_cli, tmp_path):
    result = parka_cli("sql", tmp_path, "set hoodie.compact.inline = true; select 1 as n")
    assert result.stdout == "n\n1\n"


def test_closed_standard_input(tmp_path):
    command = ["sh", "-c", '"$0" sql "$1" <&-', PARKA, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.stderr.startswith("parka: standard input is closed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_table_and_no_temporary_folder(tmp_path, number):
    load = "create table t using hudi as select * from range(100000000000)"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([PARKA, "sql", tmp_path, load], env=environment) as process:
        while process.poll() is None and not list(tmp_path.glob("t/*.parquet")):
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert list(tmp_path.iterdir()) == []


class Shell:
    def __init__(self, folder):
        self.terminal, theirs = pty.openpty()
        environment = os.environ | {"PARKA_HISTORY": str(folder / "history"), "TERM": "dumb"}
        self.process = subprocess.Popen(
            [PARKA, "sql"], cwd=folder, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.type("", "parka> ")

    def type(self, keys, *until):
        """Gives what the terminal receives up to the last of these texts, which come in order."""
        os.write(self.terminal, keys.encode())
        received, start = "", 0
        for text in until:
            while text not in received[start:]:
                assert select.select([self.terminal], [], [], 60)[0], received
                received += os.read(self.terminal, 1 << 16).decode()
            start = received.index(text, start) + len(text)
        return received

    def leave(self):
        self.type(".quit\n")
        assert self.process.wait(60) == 0
        os.close(self.terminal)


def test_the_shell(tmp_path):
    parka.write(tmp_path / "journeys", [{"kilometres": 41}])
    shell = Shell(tmp_path)
    shell.type("select kilometres + 1 as n, ';\n", "...> ")
    assert "42" in shell.type("' from jour\t;\n", "Time: ", "parka> ")
    shell.type("select nope;\n", "there is no column nope", "parka> ")
    shell.type("set fs.s3a.secret.key = hunter2;\n", "Time: ", "parka> ")
    shell.type("select 6 * 9;\n", "Time: ", "parka> ")
    shell.leave()
    assert "hunter2" not in (tmp_path / "history").read_text()

    shell = Shell(tmp_path)
    assert "54" in shell.type("\x10\n", "Time: ", "parka> ")  # Ctrl-P
    shell.leave()


def test_the_shell_outlives_ctrl_c_but_not_an_order_to_end(tmp_path):
    shell = Shell(tmp_path)
    # Before the first batch, and between two.
    for query in ["sum(id % 7) from {}", "id from {} where id % 100000000000 < 300000"]:
        shell.type(f"select {query.format('range(100000000000)')};\n", ";")
        time.sleep(0.3)
        shell.process.send_signal(signal.SIGINT)
        shell.type("", "Interrupted.", "parka> ")
    assert "42" in shell.type("select 6 * 7;\n", "Time: ", "parka> ")
    time.sleep(0.1)  # Python's readline misses a signal that comes just before it waits.
    shell.process.terminate()
    assert shell.process.wait(60) == -signal.SIGTERM
    os.close(shell.terminal)


def test_completion(tmp_path):
    parka.write(tmp_path / "journeys", [{"kilometres": 41}])
    with parka.connect(tmp_path) as connection:
        assert completions(connection, "select kil from journeys", "kil") == ["kilometres"]
        assert completions(connection, "CALL run_com", "run_com") == ["run_compaction"]
        assert completions(connection, "MER", "MER") == ["MERGE"]
