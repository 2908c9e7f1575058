"""translate, score and export, and what they may write over."""

import gzip
import json
import os
import shutil
import time
from pathlib import Path

import pytest
import torch
from commands import Forked, nmt
from networks import with_direction

from nmt import NmtError, Translator
from nmt.backends.weights import network_of, weights_of
from nmt.commands.outputs import check_outputs, destinations
from nmt.evaluation.metrics import Scorer
from nmt.export import export_model
from nmt.export.card import model_card
from nmt.files.lines import MAX_DOCUMENT_BYTES
from nmt.store import RunIndex, checkpoint_folder, load_model
from nmt.store.directions import facts_of
from nmt.translation.results import FAULT_MESSAGES, Fault


def test_a_pipe_is_answered_line_by_line(stored_run, trained, sentences, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    flags = ["--format", "jsonl", "--n-best", 2, "--attention", "--links"]
    with Forked("translate", stored_run, tmp_path / "pipe", *flags) as process:
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            for count, line in enumerate((sentences[0], "", "a\u2028b"), 1):
                pipe.write(line.encode() + b"\n")
                while process.stdout.count("\n") < count:
                    assert process.poll() is None, process.stderr
                    time.sleep(0.01)
                answer = json.loads(process.stdout.splitlines()[-1])
                [expected] = trained.translate([line], n_best=2, attention=True)
                assert answer["source"] == line
                assert [each["text"] for each in answer["hypotheses"]] == [
                    h.text for h in expected.hypotheses
                ]
                best = answer["hypotheses"][0]
                assert best["score"] == pytest.approx(expected.score, abs=1e-4)
                assert best["faults"] == list(expected.hypotheses[0].faults)
                assert best["attention"]["target_pieces"] == expected.hypotheses[0].attention.target_pieces
                assert [word for _, word in best["links"]] == list(range(len(expected.text.split())))
        assert process.wait() == 0


def test_each_kind_of_fault_is_one_warning_for_a_file(stored_run, sentences, tmp_path):
    (tmp_path / "a.txt").write_text(f"{sentences[0]}\n" + "Привет, мир.\n" * 1200, "utf-8")
    cues = f"1\n00:00:01,000 --> 00:00:02,000\n{sentences[0]}\n\n2\n00:00:03,000 --> 00:00:04,000\nПривет, мир.\n"
    (tmp_path / "b.srt").write_text(cues, "utf-8")
    done = nmt("translate", stored_run, "a.txt", "b.srt", "-o", "out", cwd=tmp_path)
    assert [line for line in done.stderr.splitlines() if "script" in line] == [
        f"warning: a.txt, lines 2, 3, 4, 5, 6 (1,200 times in all): {FAULT_MESSAGES[Fault.FOREIGN]}.",
        f"warning: b.srt, line 7: {FAULT_MESSAGES[Fault.FOREIGN]}.",
    ]


def test_a_refused_file_stops_no_other(stored_run, trained, tmp_path):
    (tmp_path / "broken.po").write_text('msgid "A dog."\nnonsense\n')
    (tmp_path / "long.txt").write_text("A dog.\n" + "a dog " * 1500 + "\n")
    (tmp_path / "huge.html.gz").write_bytes(gzip.compress(b" " * (MAX_DOCUMENT_BYTES + 1), 1))
    (tmp_path / "good.txt").write_text("A dog.\n")
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7\n\xe2\xe3\0")
    refused = ["missing.txt", "paper.pdf", "broken.po", "huge.html.gz"]
    done = nmt("translate", stored_run, *refused, "good.txt", "-o", "out", cwd=tmp_path, code=2)
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert all(name in error for name, error in zip(refused, errors, strict=True))
    assert "pdftotext" in errors[1] and "limit" in errors[3]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good.txt"]
    assert (tmp_path / "out/good.txt").read_text("utf-8") == trained.translate(["A dog."])[0].text + "\n"

    flags = ["--format", "jsonl", "--links"]
    done = nmt("translate", stored_run, "long.txt", "broken.po", "good.txt", *flags, cwd=tmp_path, code=2)
    assert "error: long.txt, line 2" in done.stderr and "error: broken.po is a document" in done.stderr
    assert json.loads(done.stdout)["source"] == "A dog."


def test_a_glossary_and_verbatim_reach_the_search(stored_run, trained, sentences, tmp_path):
    (tmp_path / "terms.csv").write_text("de,en\nGrizzly,guest\n")
    assert (
        "Grizzly"
        in nmt("translate", stored_run, "--glossary", tmp_path / "terms.csv", stdin=sentences[0]).stdout
    )
    line = "  <b>THE DOG</b>"
    [plain], [verbatim] = trained.translate([line]), trained.translate([line], verbatim=True)
    assert (
        nmt("translate", stored_run, "--verbatim", stdin=line).stdout
        == verbatim.text + "\n"
        != plain.text + "\n"
    )


def test_files_go_to_a_folder_whole_or_not_at_all(stored_run, trained, sentences, tmp_path):
    lines = [
        sentences[0],
        "",
        " ".join(sentence[:-1] for sentence in sentences[:12]).lower(),
        "a\x85b\fc",
        *sentences,
    ]
    (tmp_path / "news.en.gz").write_bytes(gzip.compress("\r\n".join(lines).encode("utf-16")))
    (tmp_path / "empty.txt").touch()
    (tmp_path / "bad.txt").write_bytes(b"A dog.\n\xff\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/bad.txt").write_text("kept")
    files = ("news.en.gz", "bad.txt", "empty.txt")
    done = nmt("translate", stored_run, *files, "-o", "out", "--threads", 2, cwd=tmp_path, code=2)
    assert "news.en.gz, line 3: a sentence is longer" in done.stderr and "bad.txt, line 2" in done.stderr
    written = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()}
    expected = "".join(each.text + "\n" for each in trained.translate(lines))
    assert written == {"news.de": expected, "empty.txt": "", "bad.txt": "kept"}


def test_a_file_behind_stdin_is_never_written_over(tmp_path):
    (tmp_path / "in.txt").write_text("A dog.\n")
    before = os.dup(0)
    try:
        with (tmp_path / "in.txt").open() as file, pytest.raises(NmtError, match="is an input"):
            os.dup2(file.fileno(), 0)
            check_outputs([tmp_path / "in.txt"], [Path("-")])
    finally:
        os.dup2(before, 0)
        os.close(before)


def test_the_input_is_never_written_over(stored_run, tmp_path):
    (tmp_path / "in.txt").write_text("A dog.\n")
    assert (
        "is an input" in nmt("translate", stored_run, "in.txt", "-o", "in.txt", cwd=tmp_path, code=2).stderr
    )
    assert (tmp_path / "in.txt").read_text() == "A dog.\n"


def test_links_twins_and_models_are_protected(stored_run, tmp_path):
    source = tmp_path / "a.txt"
    source.touch()
    (tmp_path / "soft").symlink_to(source)
    os.link(source, tmp_path / "hard")
    for name in ("a.txt", "soft", "hard", "missing/../a.txt"):
        with pytest.raises(NmtError, match="is an input"):
            check_outputs([tmp_path / name], [source])
    with pytest.raises(NmtError, match="part of the model"):
        check_outputs([stored_run / "run.json"], [source])
    with pytest.raises(NmtError, match="both be written"):
        destinations([Path("a/x.en"), Path("b/x.en.gz")], "out", ("en", "de"), as_jsonl=False)
    assert destinations([Path("x.en")], "out/", ("en", "de"), as_jsonl=True) == [Path("out/x.de.jsonl")]


def test_score_drops_no_pair(stored_run, trained, sentences, tmp_path):
    [best] = trained.translate(sentences[:1])
    (tmp_path / "c.en").write_text(f"{best.source}\n{best.source}\n\nA dog.\n\n", encoding="utf-8")
    (tmp_path / "c.de").write_text(f"{best.text}\nZug Zug Zug\nHund\n\n\n", encoding="utf-8")
    scores = [float(line) for line in nmt("score", stored_run, tmp_path / "c", "--per-piece").stdout.split()]
    assert len(scores) == 5 and all(-100 < score < scores[0] for score in scores[1:])
    assert scores[0] == pytest.approx(best.score, abs=1e-4)


def test_export_averages_and_scores_the_average(stored_run, sentences, tmp_path):
    run = shutil.copytree(stored_run, tmp_path / "run")
    nmt("export", run, "-o", tmp_path / "out", "--average", 2)
    best = [
        weights_of(network_of(load_model(checkpoint_folder(run, name))))
        for name in RunIndex.read(run).best[:2]
    ]
    sources, references = (
        (run / f"valid.{side}").read_text(encoding="utf-8").splitlines() for side in ("src", "tgt")
    )
    shutil.rmtree(run)
    moved = (tmp_path / "out").rename(tmp_path / "moved")

    model = load_model(moved)
    for name, weight in weights_of(network_of(model)).items():
        assert torch.allclose(weight.float(), (best[0][name].float() + best[1][name].float()) / 2)
    bleu = Scorer("de").bleu([each.text for each in Translator.load(moved).translate(sources)], [references])
    assert model.scores["valid_bleu"] == pytest.approx(bleu)
    card = (moved / "README.md").read_text(encoding="utf-8")
    assert f"{bleu:.2f}" in card and "tok:13a" in card and "- en-de" in card


def test_export_replaces_only_another_export(stored_run, tmp_path):
    def export(source, out, force=False, average=1):
        export_model(source, out, average=average, force=force, device="cpu")

    export(stored_run, tmp_path / "first")
    export(tmp_path / "first", tmp_path / "second")
    assert facts_of(load_model(tmp_path / "second")) == facts_of(load_model(tmp_path / "first"))
    for source, out, options, message in (
        (stored_run, tmp_path / "first", {}, "force"),
        (stored_run, tmp_path, {"force": True}, "will not replace"),
        (tmp_path / "first", tmp_path / "first", {"force": True}, "itself"),
        (tmp_path / "first", tmp_path / "third", {"average": 2}, "needs a run"),
    ):
        with pytest.raises(NmtError, match=message):
            export(source, out, **options)


def test_a_users_text_stays_inside_the_cards_code_blocks(untrained):
    model = untrained()
    model = with_direction(model, languages=model.direction._replace(source="x\n```\n<b>y</b>"))
    outside, inside, _ = model_card(model, [1], [], "safetensors").split("````")
    assert "<b>" in inside and "<b>" not in outside


def test_references_are_never_written_over(tmp_path, stored_run):
    for name in ("val.en", "val.de"):
        (tmp_path / name).write_text("Text.\n")
    with pytest.raises(NmtError, match="may be its reference"):
        destinations([tmp_path / "val.en"], str(tmp_path), ("en", "de"), False)
    with pytest.raises(NmtError, match="part of the model"):
        check_outputs([stored_run / "test.tgt"], [])


def test_a_closing_line_says_what_became_of_each_input(stored_run, sentences, tmp_path):
    (tmp_path / "a.txt").write_text(f"{sentences[0]}\n\n--force\nСобака спит.\n", "utf-8")
    done = nmt("translate", stored_run, tmp_path / "a.txt", "--format", "jsonl")
    outcomes = [json.loads(line)["hypotheses"][0]["outcome"] for line in done.stdout.splitlines()]
    assert outcomes == ["translated", "no_words", "left", "doubtful"]
    assert done.stderr.endswith("a.txt: 1 translated, 0 reused, 1 doubtful, 1 left (1 code).\n")

    (tmp_path / "a.html").write_text('<p translate="no">A dog.</p><pre>a cat</pre><script>a</script>')
    warning = "nothing was translated: 0 translated, 0 reused, 0 doubtful, 2 left (1 marked to stay, 1 code)."
    assert warning in nmt("translate", stored_run, tmp_path / "a.html").stderr


def test_a_translation_that_is_too_wide_and_wrapped_text_get_a_warning(stored_run, sentences, tmp_path):
    unit = f'<trans-unit maxwidth="3" size-unit="char"><source>{sentences[0]}</source></trans-unit>'
    (tmp_path / "a.xlf").write_text(f'<xliff><file source-language="en">{unit}</file></xliff>')
    done = nmt("translate", stored_run, tmp_path / "a.xlf")
    assert FAULT_MESSAGES[Fault.TOO_WIDE] in done.stderr and "too_wide</note>" in done.stdout

    line = "the dog runs and the cat sleeps and the bird sings and then"
    (tmp_path / "a.txt").write_text(f"{line}\n{line}\n{line} it rains.\n")
    assert "--input-format md" in nmt("translate", stored_run, tmp_path / "a.txt", "--beam", 1).stderr
