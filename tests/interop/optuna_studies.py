"""Optuna's side of optuna_test.cpp. Usage: optuna_studies.py COMMAND FOLDER"""

import json
import math
import multiprocessing
import random
import sys
import warnings
from pathlib import Path
from typing import Any
from wsgiref.util import setup_testing_defaults

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.pruners import MedianPruner, SuccessiveHalvingPruner
from optuna.storages import journal

FILE = str(Path(sys.argv[2]) / "studies.log")
KINDS = (None, True, 2.5, "é")
SPACE = {
    "rate": FloatDistribution(1e-4, 1, log=True),
    "dropout": FloatDistribution(0, 0.5, step=0.1),
    "width": IntDistribution(16, 128, step=16),
    "kind": CategoricalDistribution(KINDS),
    "depth": IntDistribution(1, 64, log=True),
}


def storage(lock: object = None) -> journal.JournalStorage:
    return journal.JournalStorage(journal.JournalFileBackend(FILE, lock))


def load(name: str, lock: object = None) -> optuna.Study:
    return optuna.load_study(study_name=name, storage=storage(lock))


def value_of(params: dict[str, Any]) -> float:
    return float(params["rate"] + params["dropout"] + params["width"] + params.get("depth", 0))


def objective(trial: optuna.Trial) -> float:
    trial.suggest_float("rate", 1e-4, 1, log=True)
    trial.suggest_float("dropout", 0, 0.5, step=0.1)
    trial.suggest_int("width", 16, 128, step=16)
    if trial.suggest_categorical("kind", KINDS) == "é":
        trial.suggest_int("depth", 1, 64, log=True)
    trial.set_user_attr("by", "optuna")
    return value_of(trial.params)


def authors(study: optuna.Study) -> list[str]:
    """Also checks each trial that an objective ran."""
    trials = [trial for trial in study.trials if "by" in trial.user_attrs]
    for trial in trials:
        assert trial.value == value_of(trial.params), trial
        assert trial.distributions == {name: SPACE[name] for name in trial.params}, trial
        assert trial.duration.total_seconds() >= 0
        # This checks that each value lies in its distribution.
        optuna.trial.create_trial(value=0, params=trial.params, distributions=trial.distributions)
    return [trial.user_attrs["by"] for trial in trials]


def dashboard(path: str) -> Any:  # noqa: ANN401
    """Calls the dashboard's application, with the storage that its command would make."""
    import optuna_dashboard
    from optuna_dashboard._storage_url import get_storage

    request = {"PATH_INFO": path}
    setup_testing_defaults(request)
    statuses = []
    body = optuna_dashboard.wsgi(get_storage(FILE))(request, lambda *head: statuses.append(head[0]))
    assert statuses == ["200 OK"], statuses
    return json.loads(b"".join(body))


def continue_ours() -> None:
    study = load("ours")
    trials = study.trials
    assert study.direction.name == "MAXIMIZE"
    assert study.user_attrs == {"sizes": [1, 2]}
    assert authors(study) == ["tenon"] * 20
    assert study.best_value == max(trial.value for trial in trials[:20])
    assert [trial.state.name for trial in trials[20:]] == ["PRUNED", "FAIL", "RUNNING", "WAITING"]
    assert math.isnan(trials[20].intermediate_values[0])
    assert trials[20].intermediate_values[3] == -math.inf

    listed = dashboard("/api/studies")["study_summaries"]
    assert [each["study_name"] for each in listed] == ["other", "ours"]
    shown = dashboard("/api/studies/1")
    assert [each["values"][0] for each in shown["trials"][:20]] == [t.value for t in trials[:20]]
    assert shown["best_trials"][0]["number"] == study.best_trial.number

    study.optimize(objective, n_trials=3)
    assert (study.trials[23].params["width"], study.trials[23].params["kind"]) == (48, None)


def write() -> None:
    store = storage()
    optuna.create_study(study_name="deleted", storage=store).optimize(objective, n_trials=2)
    optuna.create_study(study_name="pair", storage=store, directions=["minimize"] * 2).ask()
    study = optuna.create_study(study_name="theirs", storage=store, direction="maximize")
    # This leaves a record that has no effect.
    optuna.create_study(study_name="theirs", storage=store, load_if_exists=True)
    optuna.delete_study(study_name="deleted", storage=store)
    study.set_user_attr("note", 'NaN "null" \U0001f600 \udcff')
    study.optimize(objective, n_trials=12)
    study.sampler = optuna.samplers.RandomSampler()
    pruned = study.ask()
    pruned.suggest_int("seed", 0, sys.maxsize)
    pruned.report(math.nan, 1)
    pruned.report(math.inf, 2)
    study.tell(pruned, state=optuna.trial.TrialState.PRUNED)
    study.tell(study.ask(), -math.inf)
    study.add_trial(
        optuna.trial.create_trial(
            value=1,
            params={"width": 32},
            distributions={"width": SPACE["width"]},
            intermediate_values={5: 0.5},
        )
    )
    study.tell(study.ask(), state=optuna.trial.TrialState.FAIL)
    study.enqueue_trial({"rate": 0.125})


def check_continued() -> None:
    assert authors(load("theirs")) == ["optuna"] * 12 + ["tenon"] * 10


def work_with(lock: object) -> None:
    load("shared", lock).optimize(objective, n_trials=40)


def work() -> None:
    locks = [journal.JournalFileSymlinkLock(FILE), journal.JournalFileOpenLock(FILE)]
    with multiprocessing.Pool(2) as pool:
        pool.map(work_with, locks, chunksize=1)


def check_shared() -> None:
    study = load("shared")
    names = authors(study)
    assert len(names) == len(study.trials)
    assert names.count("optuna") == 80
    assert "tenon" in names


def curve(trial: optuna.Trial) -> float:
    """It has ties, gaps and NaN."""
    draws = random.Random(trial.number)
    level = draws.randrange(8)
    for step in range(draws.randrange(5, 20)):
        if draws.random() < 0.1:
            continue
        trial.report(math.nan if draws.random() < 0.05 else level + draws.randrange(4), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return 0


def prune() -> None:
    warnings.filterwarnings("ignore", "All-NaN slice")
    store = storage()
    pruners = {
        "median": MedianPruner(),
        "patient": MedianPruner(n_startup_trials=1, n_warmup_steps=3, n_min_trials=4),
        "halving": SuccessiveHalvingPruner(min_resource=1),
        "thirds": SuccessiveHalvingPruner(min_resource=2, reduction_factor=3),
    }
    for name, pruner in pruners.items():
        for direction in ("minimize", "maximize"):
            study = optuna.create_study(direction=direction, pruner=pruner)
            study.optimize(curve, n_trials=60)
            stored = optuna.create_study(
                study_name=name + direction, storage=store, direction=direction
            )
            stored.add_trials(study.trials)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    globals()[sys.argv[1]]()
