"""Runs resnet with made-up weights, from a folder and from a hub that is started here.

Usage: resnet_cases.py PROGRAM
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import made_up_resnet
import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

PROGRAM = sys.argv.pop(1)
WEIGHTS = made_up_resnet.draw_weights()
SCRATCH = tempfile.TemporaryDirectory()
MODEL = Path(SCRATCH.name, "model")
made_up_resnet.write(MODEL, WEIGHTS)
unittest.addModuleCleanup(SCRATCH.cleanup)


class Hub(BaseHTTPRequestHandler):
    """Redirects to the files, as the real one does. A model's name says what goes wrong."""

    def answer(self, status: int, content: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in ({"content_length": str(len(content))} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self) -> None:
        model, _, file = self.path.partition("/resolve/main/")
        if model.startswith("/files/"):
            self.answer(200, (MODEL / Path(model).name).read_bytes())
        elif model == "/timm/resnet18.a1_in1k":
            self.answer(302, location=f"/files/{file}")
        elif model == "/microsoft/resnet-50":
            names = {str(number): f"name {number}" for number in range(10)}
            self.answer(200, json.dumps({"id2label": names}).encode())
        elif model == "/bad/cut":
            self.answer(200, b"{", content_length="100")
        elif model == "/bad/login":
            self.answer(200, b"<html>", content_type="text/html")
        else:
            self.answer(200 if model == "/bad/empty" else 404)

    def log_message(self, *_: object) -> None:
        pass


class ResNet(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
        (self.folder / "model").symlink_to(MODEL)
        self.random = np.random.default_rng(1)
        self.draw("a.jpg")
        self.hub = HTTPServer(("127.0.0.1", 0), Hub)
        threading.Thread(target=self.hub.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(self.hub.server_close)
        self.addCleanup(self.hub.shutdown)
        self.environment = {
            name: value for name, value in os.environ.items() if "proxy" not in name.lower()
        } | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.hub.server_port}",
            "XDG_CACHE_HOME": str(self.folder / "cache"),
        }

    def draw(self, name: str, height: int = 90, width: int = 125, bright: int = 0) -> None:
        pixels = self.random.integers(160, size=(height, width, 3), dtype=np.uint8)
        pixels[..., bright] += 95
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(self.folder / name)

    def run_with(self, flags: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [PROGRAM, "--threads", "1", *shlex.split(flags)],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def complaint(self, model: str) -> str:
        return self.run_with(f"--model {model} --classify a.jpg", 1).stderr

    def check_logits(self, model: str, weights: made_up_resnet.Weights, picture: str) -> None:
        printed = self.run_with(f"--model {model} --top 99 --classify {picture}").stdout
        found = np.array(re.findall(r"probability=(\S+) logit=(\S+) class=(\d+)", printed), float)
        expected = made_up_resnet.logits(weights, self.folder / picture)
        order = np.argsort(-expected)
        np.testing.assert_array_equal(found[:, 2], order)
        np.testing.assert_allclose(found[:, 1], expected[order], rtol=0, atol=1e-4)
        odds = np.exp(expected[order])
        np.testing.assert_allclose(found[:, 0], odds / odds.sum(), rtol=0, atol=1e-4)

    def test_gives_the_logits_of_pillow_and_numpy(self) -> None:
        self.draw("small.jpg", height=41, width=30)
        for picture in ("a.jpg", "small.jpg"):
            self.check_logits("model", WEIGHTS, picture)

    def test_learns_a_folder_and_classifies_from_what_it_saved(self) -> None:
        for number in range(40):
            self.draw(f"all/{('red', 'teal')[number % 2]}/{number}.jpg", bright=number % 2)
        (self.folder / "all/red/broken.jpg").write_bytes(b"")
        result = self.run_with("--model model --fine-tune all --save tuned")
        self.assertEqual(result.stdout, "classes=2 validation_accuracy=1.0000\n")
        self.assertIn("all/red/broken.jpg", result.stderr)

        tuned = load_file(self.folder / "tuned/model.safetensors")
        changed = [name for name in WEIGHTS if not np.array_equal(tuned[name], WEIGHTS[name])]
        self.assertEqual(changed, ["fc.weight", "fc.bias"])
        self.check_logits("tuned", tuned, "a.jpg")
        self.draw("b.jpg", bright=1)
        self.assertRegex(
            self.run_with("--model tuned --top 1 --classify a.jpg b.jpg").stdout,
            r"^a.jpg\n.* class=0 red\nb.jpg\n.* class=1 teal\n$",
        )
        for flags, complaint in (
            ("all --save model", "would overwrite"),
            ("all --save ''", "names no folder"),
            ("all/red", "two or more"),
        ):
            self.assertIn(complaint, self.run_with(f"--model model --fine-tune {flags}", 1).stderr)

    def test_a_class_needs_a_picture_to_learn_from(self) -> None:
        flags = "--model model --fine-tune all --save tuned --validation-split 0.5"
        self.draw("all/red/1.jpg")
        (self.folder / "all/teal").mkdir()
        self.assertIn("'all/teal' has no pictures", self.run_with(flags, 1).stderr)
        self.draw("all/teal/1.jpg")  # One of the two is held out.
        self.assertRegex(self.run_with(flags, 1).stderr, "'(red|teal)' has no picture to learn")
        self.draw("all/red/2.jpg")
        (self.folder / "all/teal/1.jpg").write_bytes(b"")
        self.assertIn("'teal' has no picture to learn", self.run_with(flags, 1).stderr)
        self.assertFalse((self.folder / "tuned/model.safetensors").exists())

    def test_a_broken_picture_does_not_stop_the_others(self) -> None:
        (self.folder / "cut.jpg").write_bytes((self.folder / "a.jpg").read_bytes()[:-500])
        result = self.run_with("--model model --top 1 --classify cut.jpg none.jpg a.jpg", 1)
        self.assertRegex(result.stderr, r"'cut.jpg': the JPEG data is bad.*\n.*'none.jpg': No such")
        self.assertRegex(result.stdout, r"^a.jpg\n.* class=\d\n$")

    def test_says_what_is_wrong_with_a_model(self) -> None:
        self.assertIn("give --classify", self.run_with("", 1).stderr)
        self.assertIn("lacks config.json, model.safetensors", self.complaint("."))
        self.assertIn("is a file", self.complaint("a.jpg"))
        for name in ("other", "../other", "a/b/c"):
            self.assertIn("neither a folder nor a name", self.complaint(name))

        save_file({"conv1.weight": WEIGHTS["fc.bias"]}, self.folder / "model.safetensors")
        good, settings = made_up_resnet.CONFIG, made_up_resnet.SETTINGS
        for config, complaint in (
            (good, "'conv1.weight'"),
            ([], "config.json': it lacks 'architecture'"),
            (good | {"architecture": "resnet50"}, "a resnet50, not a resnet18"),
            (good | {"num_classes": -1}, "'num_classes' must be"),
            (good | {"label_names": ["one"]}, "all of its classes"),
            (good | {"pretrained_cfg": settings | {"crop_pct": "most"}}, "'crop_pct' has a value"),
            (good | {"pretrained_cfg": settings | {"std": [1, 0, 1]}}, "'std' must be positive"),
            (good | {"pretrained_cfg": settings | {"input_size": [3, 8]}}, "'input_size' must"),
        ):
            (self.folder / "config.json").write_text(json.dumps(config))
            self.assertIn(complaint, self.complaint("."))

    def test_downloads_a_model_once(self) -> None:
        first = self.run_with("--classify a.jpg")
        self.assertEqual(first.stderr.count("downloading"), 3)
        self.assertRegex(first.stdout, r"class=(\d) name \1\n")
        from_folder = "--model model --names-from microsoft/resnet-50 --classify a.jpg"
        for flags in ("--classify a.jpg", from_folder):
            again = self.run_with(flags)
            self.assertEqual((again.stdout, again.stderr), (first.stdout, ""))

    def test_a_failed_download_leaves_no_file(self) -> None:
        causes = {"none": "404", "cut": "99 bytes", "login": "a web page", "empty": "is empty"}
        for name, cause in causes.items():
            self.assertRegex(self.complaint(f"bad/{name}"), f"no folder 'bad/{name}'.*{cause}")
        self.assertEqual([path for path in self.folder.glob("cache/**/*") if path.is_file()], [])

    def test_asks_the_proxy_of_the_environment(self) -> None:
        """Both are the server here. A proxy is asked for a whole address, which is no model."""
        self.environment["http_proxy"] = self.environment["HF_ENDPOINT"]
        self.assertIn("404", self.complaint("timm/resnet18.a1_in1k"))


if __name__ == "__main__":
    unittest.main()
