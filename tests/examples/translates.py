"""Runs translate on a tiny T5 that is made up here, beside the same in NumPy.

Usage: translates.py PROGRAM
"""

import json
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from t5_in_numpy import END, Translation, made_up_weights

PROGRAM = Path(sys.argv.pop(1)).resolve()
PREFIX = "count:"
PIECES = 40
SIZES = {"vocab_size": PIECES + 3, "d_model": 24, "d_ff": 37, "num_heads": 3, "d_kv": 5}
CONFIG = {"model_type": "t5", "num_layers": 6, "dropout_rate": 0, **SIZES}
GERMAN = {"one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf"}


def made_up_pairs(count: int, seed: int, most_words: int = 3) -> list[tuple[str, str]]:
    draw = random.Random(seed)
    sources = [draw.choices([*GERMAN], k=draw.randint(1, most_words)) for _ in range(count)]
    return [(" ".join(words), " ".join(GERMAN[word] for word in words)) for words in sources]


def figures_in(printed: str) -> dict[str, float]:
    named = (word.split("=") for word in printed.split() if "=" in word)
    return {name: float(number) for name, number in named}


class Translate(unittest.TestCase):
    made_up: Path
    weights: dict[str, np.ndarray]

    @classmethod
    def setUpClass(cls) -> None:
        cls.made_up = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.made_up)
        text = "".join(f"{PREFIX} {a}\n{b}\n" for a, b in made_up_pairs(100, 0))
        (cls.made_up / "text").write_text(text, "utf-8")
        flags = f"--input=text --model_prefix=spiece --model_type=bpe --vocab_size={PIECES}"
        flags += " --pad_id=0 --eos_id=1 --unk_id=2 --bos_id=-1 --character_coverage=1"
        subprocess.run(
            ["spm_train", *flags.split()], cwd=cls.made_up, capture_output=True, check=True
        )
        cls.weights = made_up_weights(SIZES, seed=1)
        # As in files from the hub.
        extra = {
            "lm_head.weight": cls.weights["shared.weight"],
            "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight": np.ones(3),
        }
        save_file(cls.weights | extra, cls.made_up / "model.safetensors")
        (cls.made_up / "config.json").write_text(json.dumps(CONFIG))

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        shutil.copytree(self.made_up, self.folder / "model")

    def run_with(
        self, flags: str, status: int = 0, model: str = "./model"
    ) -> subprocess.CompletedProcess[str]:
        command = [str(PROGRAM), "--threads=1", f"--model={model}", f"--prefix={PREFIX}"]
        command += shlex.split(flags)
        result = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8")
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def check_refusal(self, flags: str, words: str) -> None:
        result = self.run_with(flags, 1)
        self.assertIn(words, result.stderr)
        self.assertEqual(result.stdout, "")

    def write(self, name: str, text: str, encoding: str = "utf-8") -> None:
        (self.folder / name).write_bytes(text.encode(encoding))

    def write_pairs(self, name: str, pairs: Sequence[tuple[str, str]]) -> None:
        self.write(name, "".join(f"{source}\t{target}\n" for source, target in pairs))

    def pieces(self, tool: str, lines: Sequence[str], flag: str) -> list[str]:
        command = [tool, f"--model={self.made_up / 'spiece.model'}", flag]
        text = "".join(f"{line}\n" for line in lines)
        return subprocess.check_output(command, input=text, encoding="utf-8").splitlines()

    def encode(self, lines: Sequence[str], prefix: str = PREFIX) -> list[list[int]]:
        encoded = self.pieces("spm_encode", [f"{prefix} {x}" for x in lines], "--output_format=id")
        return [[*map(int, line.split()), END] for line in encoded]

    def loss(self, weights: Mapping[str, np.ndarray], pairs: Sequence[tuple[str, str]]) -> float:
        sources = self.encode([source for source, _ in pairs])
        targets = self.encode([target for _, target in pairs], "")
        both = zip(sources, targets, strict=True)
        return float(np.mean([x for a, b in both for x in Translation(weights, a).losses(b)]))

    def test_padded_batches_get_the_tokens_that_each_sentence_gets_alone(self) -> None:
        most = 20
        lines = [source for source, _ in made_up_pairs(9, 1, 8)] + ["five two one " * 50 + "東京"]
        self.write("lines", "\n".join(lines))
        translations = [Translation(self.weights, source) for source in self.encode(lines)]
        wanted = {beams: [each.search(beams, most) for each in translations] for beams in (1, 4)}
        self.assertNotEqual(wanted[1], wanted[4])
        for beams, rows in wanted.items():
            flags = f"--input lines --beams {beams} --max-tokens {most} --batch-size 4 --show-ids"
            result = self.run_with(flags)
            texts, ids = zip(
                *(line.split("\t") for line in result.stdout.splitlines()), strict=True
            )
            self.assertEqual([[*map(int, each.split())] for each in ids], rows)
            known = [" ".join(str(token) for token in row if token < PIECES) for row in rows]
            self.assertEqual([*texts], self.pieces("spm_decode", known, "--input_format=id"))
            self.assertGreater(len({len(row) for row in rows}), 2)
            cut_off = sum(row[-1] != END for row in rows)
            self.assertEqual(result.stderr.count(f"is cut off after {most} tokens"), cut_off)

    def test_each_line_gives_a_line(self) -> None:
        first, second = self.run_with(
            "--max-tokens 9 --show-ids --text one two"
        ).stdout.splitlines()
        self.write("lines", "\ufeff\r\n \r\none\r\n\r\n two\r\n")
        printed = self.run_with("--max-tokens 9 --show-ids --input lines --batch-size 2").stdout
        self.assertEqual(printed.splitlines(), ["", "", first, "", second])

    def test_brackets_are_text(self) -> None:
        self.write("lines", "[one, two]\n[]\n")
        printed = self.run_with("--show-ids --text '[one, two]' '[]'").stdout
        self.assertEqual(printed, self.run_with("--show-ids --input lines").stdout)

    def test_a_full_disk_is_an_error(self) -> None:
        with Path("/dev/full").open("w") as full:
            command = [str(PROGRAM), "--threads=1", f"--model={self.made_up}", "--text=one"]
            result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot write the translations: No space", result.stderr)

    def test_the_loss_is_right_also_for_distances_beyond_the_last_bucket(self) -> None:
        pairs = [*made_up_pairs(3, 2), ('"one", two ' * 30, "drei, fünf " * 30)]
        self.write_pairs("pairs.tsv", pairs)
        rows = "".join(f'7;{b};"{a.replace(chr(34), 2 * chr(34))}"\r\n' for a, b in pairs)
        self.write("pairs.csv", f"id;German;English\r\n{rows}", "utf-16")
        self.assertGreater(len(self.encode([pairs[-1][1]])[0]), 130)
        wanted = self.loss(self.weights, pairs)
        for flags in ("pairs.tsv", "pairs.csv --columns english,german"):
            printed = self.run_with(f"--max-tokens 3 --evaluate {flags}").stdout
            self.assertAlmostEqual(figures_in(printed)["loss"], wanted, delta=3e-5)

    def test_fine_tuning_learns_saves_and_resumes(self) -> None:
        held_out = made_up_pairs(12, 4)
        self.write_pairs("train.tsv", made_up_pairs(400, 3))
        self.write_pairs("test.tsv", held_out)
        flags = "--train train.tsv --evaluate test.tsv --epochs 24 --learning-rate 0.01"
        flags += " --checkpoint-dir run --save tuned"
        figures = figures_in(self.run_with(flags).stdout)
        self.assertLess(figures["chrf"], 30)
        self.assertGreater(figures["tuned_chrf"], 90)
        tuned = load_file(self.folder / "tuned" / "model.safetensors")
        self.assertEqual(tuned.keys(), self.weights.keys())
        for name, before in self.weights.items():
            self.assertGreater(np.abs(tuned[name] - before).max(), 0.01, name)
        self.assertAlmostEqual(figures["tuned_loss"], self.loss(tuned, held_out), delta=3e-5)
        printed = self.run_with("--text 'five one' two", model="./tuned").stdout
        self.assertEqual(printed, "fünf eins\nzwei\n")

        again = self.run_with(flags)
        self.assertIn("resumed after step 600", again.stderr)
        self.assertEqual(figures_in(again.stdout), figures)

    def test_resumes_only_with_the_same_pairs_and_model(self) -> None:
        for seed in (6, 7):
            self.write_pairs(f"{seed}.tsv", made_up_pairs(10, seed))
        flags = "--epochs 1 --checkpoint-dir run --train"
        self.run_with(f"{flags} 6.tsv")
        for other in ("7.tsv", "6.tsv --seed 2"):
            self.assertIn("another set of pairs", self.run_with(f"{flags} {other}", 1).stderr)
        shutil.copytree(self.folder / "model", self.folder / "copy")
        self.assertIn("resumed", self.run_with(f"{flags} 6.tsv", model="./copy").stderr)
        doubled = {name: 2 * weight for name, weight in self.weights.items()}
        save_file(doubled, self.folder / "copy" / "model.safetensors")
        self.assertIn("another model", self.run_with(f"{flags} 6.tsv", 1, model="./copy").stderr)
        # This would translate with the weights from before the training.
        self.assertIn("--train", self.run_with("--checkpoint-dir run --text one", 107).stderr)

    def test_dropout_has_the_rate_of_the_config_and_only_trains(self) -> None:
        self.write_pairs("pairs.tsv", made_up_pairs(20, 5))
        flags = "--train pairs.tsv --epochs 1"
        without = figures_in(self.run_with(flags).stdout)
        self.write("model/config.json", json.dumps(CONFIG | {"dropout_rate": 0.5}))
        dropped = figures_in(self.run_with(flags).stdout)
        self.assertEqual((without["training_pairs"], without["held_out_pairs"]), (18, 2))
        self.assertEqual(dropped["loss"], without["loss"])
        self.assertNotEqual(dropped["tuned_loss"], without["tuned_loss"])

    def test_bad_sentences_are_named(self) -> None:
        self.check_refusal("", "give --text, --input, --train or --evaluate")
        self.check_refusal("--input none", "cannot read 'none'")
        for flag, text, words in (
            ("--input", "one\nfünf\n", "line 2 of 'file' is not UTF-8"),
            ("--input", "one\n" * 20 + "one two " * 300, "T5 takes 512"),
            ("--train", "one\teins\nfive\tfünf\n", "isn't UTF-8"),
            ("--train", "one\teins\ntwo zwei\n", "line 2"),
            ("--train", "one\teins\n \tzwei\n", "the source of pair 2 in 'file' is empty"),
            ("--train", "en,de\none,eins\n", "give --columns"),
            ("--train", '"one"\t"eins"\n' * 2, "all of 'file' stands in quotes"),
            ("--train", "one\teins\n", "too few"),
            ("--evaluate", "", "'file'"),
            ("--columns en --train", "en,de\none,eins\n", "--columns needs two names"),
            ("--columns en,fr --train", "en,de\none,eins\n", "'fr'"),
            ("--save '' --train", "one\teins\n" * 2, "--save names no folder"),
            ("--train '' --evaluate", "one\teins\n", "--train names no file"),
            ("--save model --train", "one\teins\n" * 2, "another folder than the model's own"),
        ):
            with self.subTest(text=text[:30]):
                self.write("file", text, "latin-1")
                self.check_refusal(f"{flag} file", words)

    def test_a_bad_model_is_named(self) -> None:
        for change, words in (
            ({"num_layers": 12}, "has num_layers = 12, but t5.hpp is written for 6"),
            ({"feed_forward_proj": "gated-gelu"}, 'feed_forward_proj = "gated-gelu"'),
            ({"d_kv": "5"}, "needs d_kv, a whole number"),
            ({"num_heads": 0}, "needs num_heads, a whole number"),
            ({"dropout_rate": 2}, "needs a dropout_rate"),
            ({"vocab_size": 30}, f"has {PIECES} pieces"),
            ({"d_ff": 38}, "DenseReluDense.w"),
        ):
            with self.subTest(change=change):
                self.write("model/config.json", json.dumps(CONFIG | change))
                self.check_refusal("--text one", words)
        self.write("model/config.json", json.dumps(CONFIG))
        norm = "decoder.final_layer_norm.weight"
        damaged = {norm: self.weights[norm] * np.nan}
        save_file(self.weights | damaged, self.folder / "model" / "model.safetensors")
        self.assertIn(f"'{norm}' has NaN", self.run_with("--text one", 1).stderr)
        untied = {"lm_head.weight": -self.weights["shared.weight"]}
        save_file(self.weights | untied, self.folder / "model" / "model.safetensors")
        self.check_refusal("--text one", "lm_head.weight")
        for name in ("model.safetensors", "config.json", "spiece.model"):
            self.write(f"model/{name}", "<html>")
            self.check_refusal("--text one", f"model/{name}'")
        (self.folder / "model" / "spiece.model").unlink()
        self.check_refusal("--text one", "lacks spiece.model")


if __name__ == "__main__":
    unittest.main()
