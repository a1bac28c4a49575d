"""Runs speech, recommender and image_folder on data that is made up here.

Usage: on_made_up_data.py PROGRAM CLASS
"""

import math
import random
import struct
import subprocess
import sys
import tempfile
import unittest
import wave
from pathlib import Path

PROGRAM = sys.argv.pop(1)
DIGITS = ("zero", "one", "two")


class ExampleCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.random = random.Random(1)

    def run_with(self, flags: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [PROGRAM, "--threads", "1", *flags.split()]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def write(self, name: str, content: bytes) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)


class Speech(ExampleCase):
    TRAIN = "--n-hidden 48 --batch-size 4 --epochs 25 --checkpoint-dir run"

    def say(self, name: str, word: str, rate: int = 8000) -> None:
        """Each letter is a tone."""
        samples = [
            8000 * math.sin(2 * math.pi * 120 * (ord(letter) - 95) * at / rate)
            + self.random.gauss(0, 300)
            for letter in word
            for at in range(int(rate * self.random.uniform(0.06, 0.1)))
        ]
        self.write(name, b"")
        with wave.open(str(self.folder / name), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes(struct.pack(f"<{len(samples)}h", *map(round, samples)))

    def test_learns_a_folder_and_transcribes_from_its_checkpoint_alone(self) -> None:
        for digit, word in enumerate(DIGITS):
            for take in range(22):
                self.say(f"digits/recordings/{digit}_tones_{take}.wav", word)
        self.write("digits/recordings/1_broken_9.wav", b"RIFF")
        result = self.run_with(f"--data digits {self.TRAIN}")
        self.assertRegex(result.stdout, r"clips=15 greedy_word_error=\S+ word_error=0.0000\n$")
        self.assertEqual(result.stderr.count("skipped 'digits/recordings/1_broken_9.wav'"), 1)
        self.assertIn(
            "pass --n-hidden 48", self.run_with("--data digits --checkpoint-dir run", 1).stderr
        )
        self.say("new.wav", "zero")
        self.write("bad.wav", b"")
        self.assertEqual(
            self.run_with("--checkpoint-dir run --transcribe bad.wav new.wav", 1).stdout, "\nzero\n"
        )
        self.assertEqual(
            self.run_with("--checkpoint-dir run --transcribe new.wav").stdout, "zero\n"
        )

    def test_searches_for_a_learning_rate_and_goes_on_with_the_search(self) -> None:
        for digit, word in enumerate(DIGITS):
            for take in range(22):
                self.say(f"digits/recordings/{digit}_tones_{take}.wav", word)
        search = f"--data digits {self.TRAIN} --learning-rate 0.0001 --tune"
        first = self.run_with(f"{search} 1").stdout
        self.assertRegex(first, r"^trial=0 state=complete \S+ rate=0.0001\nbest: trial=0 ")
        self.assertNotIn(" word_error=0.0000", first)
        more = self.run_with(f"{search} 3").stdout
        self.assertRegex(
            more, r"^trial=1 .*\ntrial=2 .*\nbest: trial=[12] .*\n.* word_error=0.0000"
        )
        other = self.run_with("--data digits --checkpoint-dir run --tune 4", 1).stderr
        self.assertIn("search, pass --n-hidden 48", other)
        best = more.split("checkpoint_dir=")[1].split()[0]
        self.say("new.wav", "one")
        self.assertEqual(
            self.run_with(f"--checkpoint-dir {best} --transcribe new.wav").stdout, "one\n"
        )

    def test_learns_manifests_of_both_kinds(self) -> None:
        words = DIGITS * 15
        for number, word in enumerate(words):
            self.say(f"voice/clips/{number}.wav", word, 16_000)
        rows = [f"clips/{number}.wav,0,{word}" for number, word in enumerate(words[:39])]
        self.write(
            "voice/a.csv", "\n".join(["wav_filename,wav_filesize,transcript", *rows]).encode()
        )
        rows = [f"{number}.wav\t{words[number].title()}!" for number in range(39, 45)]
        self.write("voice/b.tsv", "\n".join(["path\tsentence", *rows]).encode())
        files = (
            "--train-files voice/a.csv --dev-files voice/b.tsv --test-files voice/b.tsv,voice/a.csv"
        )
        self.assertRegex(
            self.run_with(f"{files} {self.TRAIN}").stdout, r"clips=45 .* word_error=0.0000"
        )

    def test_says_what_it_needs(self) -> None:
        self.assertIn("give --data", self.run_with("", 1).stderr)
        self.assertIn("such as 3_jackson_0.wav", self.run_with("--data .", 1).stderr)


class Recommender(ExampleCase):
    def test_learns_tastes_and_reruns_only_what_has_changed(self) -> None:
        """Each user likes one tenth of the movies, so popularity can't help."""
        movies = [f'{movie},"Film {movie % 10}, Part {movie}",Drama' for movie in range(800)]
        self.write("movies.csv", "\r\n".join(["movieId,title,genres", *movies]).encode())
        ratings = [
            f"{user},{movie},4.5,0"
            for user in range(200)
            for movie in self.random.sample(range(user % 10, 800, 10), 40)
        ]
        self.write("ratings.csv", "\n".join(["userId,movieId,rating,timestamp", *ratings]).encode())
        flags = "--data . --user 13 --batch-size 128 --epochs"
        first = self.run_with(f"{flags} 6").stdout
        self.assertRegex(first, r"popular_top100=0.[01]\d* top100=(0.9|1)")
        self.assertEqual(first.count("  Film 3, Part"), 10)

        again = self.run_with(f"{flags} 6")
        self.assertEqual((again.stdout, again.stderr.count("up to date")), (first, 8))
        lines = self.run_with(f"{flags} 1").stderr.splitlines()
        ran = [line.split(":")[0] for line in lines if line.endswith("running")]
        self.assertEqual(ran, ["train", "evaluate", "export"])

        self.write("ratings.csv", b"userId,movieId,rating\n1,1,50\n")
        self.assertIn("'rating' has 50, above 5", self.run_with("--data .", 1).stderr)


class ImageFolder(ExampleCase):
    def draw(self, name: str, bright: int) -> None:
        """A BMP of noise, 20 by 16, with one channel brighter."""
        pixels = bytes(self.random.randrange(200) + 55 * (at % 3 == bright) for at in range(960))
        self.write(name, struct.pack("<2sQ4I2H24x", b"BM", 1014, 54, 40, 20, 16, 1, 24) + pixels)

    def test_lists_and_learns_a_folder_with_a_broken_file(self) -> None:
        for number in range(80):
            self.draw(f"all/{'ab'[number % 2]}/{number:02}.jpg", number % 2)
        self.write("all/a/00.png", b"")
        self.write("all/a/notes.txt", b"no picture")
        lines = self.run_with("--data all --list").stdout.splitlines()
        self.assertEqual(lines[:2], ["all/a/00.jpg 20 16", "all/a/00.png skipped: it is empty"])
        self.assertEqual(len(lines), 81)
        self.assertEqual(
            self.run_with("--data all --size 16 --batch-size 8").stdout,
            f"{lines[1]}\nclasses=2 validation_accuracy=1.0000\n",
        )


if __name__ == "__main__":
    unittest.main()
