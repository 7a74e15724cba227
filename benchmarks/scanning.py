"""Scoring long texts beside fastText, which gets a list in one call and its faster dimension."""

import functools
import os
import sys
import tempfile
import time
from pathlib import Path

import fasttext
import inputs
import numpy as np
from timing import ROSENBLATT, command, race, versus, with_fasttext
from xopen import xopen

import rosenblatt as rb

TRAIN = """
import fasttext, sys
options = dict(wordNgrams=int(sys.argv[3]), dim=int(sys.argv[4]), epoch=10, thread=2, verbose=0)
fasttext.train_supervised(sys.argv[1], **options).save_model(sys.argv[2])
"""
FILTER = """
import fasttext, json, multiprocessing, pathlib, sys
from xopen import xopen
model = fasttext.load_model(sys.argv[1])
def run(part):
    target = f"{sys.argv[3]}/{part.name}"
    with xopen(part, "rb", threads=0) as lines, xopen(target, "wb", threads=0) as out:
        while batch := lines.readlines(2**22):
            labels, _ = model.predict([json.loads(line)["text"] for line in batch])
            out.writelines(line for line, (label,) in zip(batch, labels) if label == "__label__yes")
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(run, sorted(pathlib.Path(sys.argv[2]).iterdir()), 1)
"""
RUSSIAN = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")


def in_chinese(texts):
    """Each word becomes one to three characters, by Zipf's law, with spaces for fastText alone."""
    generator = np.random.default_rng(0)

    @functools.cache
    def spelt(word):
        ranks = inputs.zipf(3500, generator.choice([1, 2, 2, 3]), generator)
        return "".join(chr(0x4E00 + 5 * rank) for rank in ranks) + " ，" * word.endswith(",")

    return texts.map(lambda text: " ".join(map(spelt, text.split())))


def peer_models(frame, folder, longest):
    """The files of fastText's models, by their dimension."""
    lines = "__label__" + frame["label"] + " " + frame["text"] + "\n"
    (data := folder / "train.txt").write_text("".join(lines), "utf-8")
    for dim in (16, 100):
        with_fasttext(TRAIN, data, folder / f"{dim}.bin", longest, dim)
    return {dim: folder / f"{dim}.bin" for dim in (16, 100)}


def cpu_seconds(call, texts):
    start = time.process_time()
    call(texts)
    return time.process_time() - start


def long_texts():
    english = inputs.texts(12_000, 560)
    russian = english.assign(
        text=english["text"].str.lower().str.translate(RUSSIAN).str.capitalize()
    )
    cases = {
        "words": (english, 1),
        "words and pairs": (english, 2),
        "Russian words": (russian, 1),
        "Chinese words": (english.assign(text=in_chinese(english["text"])), 1),
    }
    for name, (spaced, longest) in cases.items():
        frame = spaced.replace(" ", "", regex=True) if "Chinese" in name else spaced
        model = rb.TableModel(word_ngrams=longest).fit(frame[:2000], "label")
        texts, their_texts = (rows["text"][2000:].tolist() for rows in (frame, spaced))
        contenders = {"rosenblatt": functools.partial(cpu_seconds, model.predict, texts)}
        with tempfile.TemporaryDirectory() as folder:
            for dim, path in peer_models(spaced[:2000], Path(folder), longest).items():
                predict = fasttext.load_model(str(path)).predict
                contenders[f"fastText, `dim={dim}`"] = functools.partial(
                    cpu_seconds, predict, their_texts
                )
        ours, *peers = race(contenders, 3, timer=float)
        megabytes = len("".join(texts).encode()) / 1e6
        case = f"Scoring 10,000 texts, {megabytes:.0f} MB, in CPU time: {name}"
        yield versus(case, [ours, *sorted(peers, key=lambda peer: peer.seconds)])


def training():
    frame = inputs.texts(200_000)
    with tempfile.TemporaryDirectory() as name:
        data, model = Path(name, "a.txt"), Path(name, "model")
        data.write_text("".join("__label__" + frame["label"] + " " + frame["text"] + "\n"))
        words = ROSENBLATT, "train", data, "--word-ngrams", 2, "--epochs", 10, "-o", model
        contenders = {"rosenblatt": lambda: command(*words)} | {
            f"fastText, two threads, `dim={dim}`": functools.partial(
                with_fasttext, TRAIN, data, Path(name, "peer"), 2, dim
            )
            for dim in (16, 100)
        }
        yield versus(
            "`rosenblatt train`, 200,000 texts of 40 words, with pairs", race(contenders, 3)
        )


def corpus(parts=16):
    frame = inputs.texts(42_000, 560)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rb.save(rb.TableModel(word_ngrams=2).fit(frame[:2000], "label"), folder / "model")
        peer = peer_models(frame[:2000], folder, 2)[16]
        (data := folder / "corpus").mkdir()
        lines = frame[2000:][["text"]].reset_index().to_json(orient="records", lines=True)
        with xopen(first := data / "part-0.jsonl.zst", "wt", threads=0) as file:
            file.write(lines)
        for number in range(1, parts):
            os.link(first, data / f"part-{number}.jsonl.zst")

        def fresh():
            return tempfile.mkdtemp(dir=folder)

        ours = ROSENBLATT, "predict", folder / "model", data, "--only", "yes", "-o"
        contenders = {
            "rosenblatt": lambda: command(*ours, fresh()),
            "fastText, `dim=16`, two processes": lambda: command(
                sys.executable, "-c", FILTER, peer, data, fresh()
            ),
        }
        size = parts * len(lines) / 1e9
        yield versus(
            f"`predict --only`, {size:.1f} GB of JSON Lines in zstd parts, with pairs",
            race(contenders, 1),
        )
