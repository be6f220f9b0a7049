"""Which files `best` accepts, and the advice for a machine that cannot reach the hub."""

import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from erduck.errors import ErduckError
from erduck.matching.deep import adapter
from erduck.selection import sbert

BEST = "SELECT a_id, b_id, score FROM er_link('t_a', 't_b', matcher := 'best', threshold := 0, max_pairs := 20{})"


@pytest.fixture
def go_offline(tmp_path, monkeypatch):
    def go_offline():
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        sbert._load.cache_clear()

    return go_offline


def linked_copy(folder):
    folder.mkdir(parents=True)
    source = Path(adapter.ENCODER.folder(None))
    for file in adapter.ENCODER.checksums:
        (folder / file).symlink_to(source / file)
    return folder


def alter(path):
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.unlink()  # a link into the hub's cache
    path.write_bytes(content)


def test_the_advice_for_best_gives_the_same_scores_offline(con, generate, go_offline, tmp_path, capsys):
    generate("t", rows=60)
    expected = con.sql(BEST.format("")).fetchall()
    go_offline()
    with pytest.raises(duckdb.Error, match=r"cannot be loaded.*base_model := 'FOLDER'") as raised:
        con.sql(BEST.format("")).fetchall()
    program, *arguments = re.search("`(hf download .*?)`", str(raised.value))[1].split()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=tmp_path, check=True)
    assert con.sql(BEST.format(f", base_model := '{tmp_path}/FOLDER'")).fetchall() == expected
    assert "ignores" not in capsys.readouterr().err


@pytest.mark.parametrize("file", adapter.ENCODER.checksums)
def test_a_changed_file_is_refused(tmp_path, file):
    alter(linked_copy(tmp_path / "copy") / file)
    with pytest.raises(ErduckError, match=f"fits only revision 233902d .* {file} in .* has another checksum"):
        adapter.adapted(str(tmp_path / "copy"))


def test_the_hubs_copy_is_found_by_revision_and_checked_too(tmp_path, go_offline):
    model = tmp_path / "hub" / "models--cross-encoder--ms-marco-MiniLM-L6-v2"
    snapshot = linked_copy(model / "snapshots" / adapter.ENCODER.revision)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text("0" * 40)
    go_offline()
    assert adapter.ENCODER.folder(None) == adapter.ENCODER.folder(adapter.ENCODER.name) == str(snapshot)
    alter(snapshot / "tokenizer.json")
    with pytest.raises(ErduckError, match="has another checksum"):
        adapter.adapted()


def test_another_encoder_is_refused(con, generate, tiny):
    generate("t", rows=60)
    with pytest.raises(duckdb.Error, match=f"fits only .* config.json in '{tiny}' cannot be read"):
        con.sql(BEST.format(f", base_model := '{tiny}'")).fetchall()


@pytest.mark.parametrize(
    ("option", "settings"),
    [
        ("model", "semantic := true"),
        ("base_model", "matcher := 'emtransformer', train_on := 'ours', epochs := 1, max_pairs := 50"),
    ],
)
def test_the_other_models_load_from_a_folder_as_advised(con, generate, home, go_offline, tiny, option, settings):
    generate("t", rows=30)
    con.sql("CALL er_library_add('ours', 't_a', 't_b', 't_truth')")
    for kind in (AutoModelForSequenceClassification, AutoTokenizer):
        kind.from_pretrained(tiny).save_pretrained(home.parent / "copy")
    go_offline()
    job = f"SELECT a_id, b_id FROM er_link('t_a', 't_b', {settings}{{}}) INTERSECT FROM t_truth"
    with pytest.raises(duckdb.Error, match=f"cannot be loaded.*pass its folder as {option} :="):
        con.sql(job.format("")).fetchall()
    assert len(con.sql(job.format(f", {option} := '{home.parent}/copy'")).fetchall()) > 10
