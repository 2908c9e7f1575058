"""Translate a file greedily with CTranslate2 alone. Arguments: the folder, the input, the output, the type."""

import os
import sys
from pathlib import Path

sys.modules["torch"] = None  # or CTranslate2 would import it, only because it is installed

import ctranslate2  # noqa: E402
import sentencepiece  # noqa: E402

folder, source, output, compute_type = sys.argv[1:]
threads = int(os.environ["OMP_NUM_THREADS"])
translator = ctranslate2.Translator(folder, compute_type=compute_type, inter_threads=threads, intra_threads=1)
tokenizer = sentencepiece.SentencePieceProcessor(f"{folder}/tokenizer/joint.model")
pieces = tokenizer.encode(Path(source).read_text("utf-8").split("\n")[:-1], out_type=str)
results = translator.translate_batch(pieces, beam_size=1, max_batch_size=256)
Path(output).write_text("".join(f"{tokenizer.decode(each.hypotheses[0])}\n" for each in results), "utf-8")
