"""Model files as people save them, as accidents leave them, and past the limits."""

import random
import re
import tomllib
import warnings

import numpy as np
import pytest
import tomli_w
from mechanisms import ROOT
from robots import LOOPS, MJCF_PARALLELOGRAM, OPEN_PARALLELOGRAM, SDF_PARALLELOGRAM, TIPS, quietly, saved, urdf

import holonom as hn
from holonom.readers import loops, samples, source

TEXTS = {
    "toml": (ROOT / "examples/mechanisms/four_bar_spring.toml").read_text(encoding="utf-8"),
    "urdf": urdf(*OPEN_PARALLELOGRAM, *TIPS),
    "yaml": LOOPS,
    "sdf": SDF_PARALLELOGRAM,
    "xml": MJCF_PARALLELOGRAM,
}
each_format = pytest.mark.parametrize("ending", TEXTS)


def loaded(folder, ending, text, stem="robot"):
    """A URDF and a YAML file each need the other."""
    if ending == "xml":
        pytest.importorskip("mujoco")
    if ending in ("urdf", "yaml"):
        for other in ("urdf", "yaml"):
            saved(folder, f"{stem}.{other}", TEXTS[other])
    path = saved(folder, f"{stem}.{ending}", text)
    return quietly(path.with_suffix(".urdf") if ending == "yaml" else path)


@each_format
def test_a_file_from_windows_reads_like_a_clean_one(tmp_path, ending):
    (folder := tmp_path / "Mes modèles (2)").mkdir()
    text = "\ufeff" + TEXTS[ending].replace("\n", " \r\n")
    assert loaded(folder, ending, text, "bras articulé v1.2") == loaded(tmp_path, ending, TEXTS[ending])


@pytest.mark.parametrize("ending", ["toml", "urdf", "sdf"])
def test_capitals_in_types_and_integers_for_floats_change_nothing(tmp_path, ending):
    text = re.sub(r"(?<=\d)\.0\b(?!\")", "", TEXTS[ending]).replace('"revolute"', '"Revolute"')
    assert text != TEXTS[ending]
    assert loaded(tmp_path, ending, text) == loaded(tmp_path, ending, TEXTS[ending])


def test_sections_come_in_any_order(tmp_path):
    backwards = tomli_w.dumps(dict(reversed(tomllib.loads(TEXTS["toml"]).items())))
    assert loaded(tmp_path, "toml", backwards) == loaded(tmp_path, "toml", TEXTS["toml"])
    backwards = urdf(*reversed(OPEN_PARALLELOGRAM + TIPS))
    assert loaded(tmp_path, "urdf", backwards) == loaded(tmp_path, "urdf", TEXTS["urdf"])


@pytest.mark.parametrize("ending", ["urdf", "sdf", "xml"])
def test_names_keep_their_accents_and_spaces(tmp_path, ending):
    mechanism = loaded(tmp_path, ending, TEXTS[ending].replace("coupler", "bielle à ressort"))
    mechanism.save(tmp_path / "again.toml")
    assert hn.load(tmp_path / "again.toml").bodies["bielle à ressort"].mass == 1


TOKEN = re.compile(r"[-+]?\d[\d.]*(?:e-?\d+)?|\w+|\S")
NUMBERS = [
    "0",
    "-1",
    "2",
    "1e-9",
    "1e9",
    "1e-200",
    "1e29",
    "1e300",
    "nan",
    "inf",
    "-inf",
    "9" * 400,
    "true",
    '"x"',
    "[]",
]


def mutated(text, rng):
    """With a token changed, a line lost or repeated, or the end cut off."""
    tokens, lines = list(TOKEN.finditer(text)), text.splitlines(keepends=True)
    kind = rng.choices(["number", "word", "token", "line", "cut"], [8, 4, 2, 4, 1])[0]
    if kind == "cut":
        return text[: rng.randrange(len(text))]
    if kind == "line":
        lines[rng.randrange(len(lines))] = rng.choice(["", rng.choice(lines)])
        return "".join(lines)
    fitting = {"number": lambda word: word[-1].isdigit(), "word": str.isidentifier, "token": bool}[kind]
    tokens = [token for token in tokens if fitting(token[0])] or tokens
    old, new = rng.choice(tokens), rng.choice(NUMBERS if kind == "number" else [rng.choice(tokens)[0]] * 5 + ["", "\0"])
    return text[: old.start()] + new + text[old.end() :]


@each_format
def test_a_mutated_file_gives_a_sound_model_or_a_model_error(tmp_path, ending):
    outcomes = set()
    for seed in range(40):
        text = mutated(TEXTS[ending], random.Random(seed))
        try:
            state = hn.System(loaded(tmp_path, ending, text), compile=False).assemble()
        except hn.ModelError:
            outcomes.add("refused")
        else:
            assert np.isfinite([*state.record.x[0], *state._solved[0][0], state.energy.total]).all(), text
            outcomes.add("loaded")
    assert outcomes == {"refused", "loaded"}


def test_mutated_samples_give_numbers_or_a_model_error(tmp_path):
    outcomes = set()
    for seed in range(300):
        text = mutated("Run 4;;\nt [s];push;pull\n0;1,5;-2\n\n0,25;1200,75;3\n1;2;5\n", random.Random(seed))
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                inputs = hn.load_samples(saved(tmp_path, "in.csv", text))
        except hn.ModelError:
            outcomes.add("refused")
        else:
            assert all(np.isfinite(one.values).all() and (np.diff(one.times) > 0).all() for one in inputs.values())
            outcomes.add("loaded")
    assert outcomes == {"refused", "loaded"}


LAUGHS = '<!DOCTYPE r [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><robot name="&b;"/>'


@pytest.mark.parametrize(
    ("ending", "text", "message"),
    [
        ("toml", " \n", "empty"),
        ("toml", b"\xff\xfe" + "name = 'x'".encode("utf-16-le"), "UTF-8"),
        ("toml", "a = " + "[" * 5000, "not a TOML file"),
        ("toml", "a." * 100_000 + "b = 1", "Line 1.*30 parts"),
        ("toml", "format = 2", "Upgrade"),
        ("urdf", LAUGHS, "entities"),
        ("urdf", "<robot>" + "<a>" * source.DEEPEST, "limit"),
        ("urdf", "<robot>" + "<a/>" * source.MOST_ELEMENTS, "limit"),
        ("urdf", "<html/>", "no known format"),
        ("yaml", "#" * (loops.MOST_BYTES + 1), "limit"),
        ("yaml", "closed_loop: " + "[" * 1000, "not YAML"),
        ("yaml", "closed_loop: &a [*a, *a]\ntype: [3d, 3d]", "one name"),
        ("yaml", "name_mot: !!python/object/apply:builtins.print [ran]", "no joint 'ran'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_could_exhaust_the_reader_is_refused(tmp_path, ending, text, message):
    with pytest.raises(hn.ModelError, match=message):
        loaded(tmp_path, ending, text)


@pytest.mark.parametrize("read", [hn.load, hn.load_samples])
def test_a_huge_file_is_not_read_to_its_end(tmp_path, read):
    with (path := tmp_path / "huge").open("wb") as file:
        file.truncate(2 * source.MOST_BYTES)
    with pytest.raises(hn.ModelError, match="limit of 32 MB"):
        read(path)


def test_a_table_of_too_many_cells_is_refused(tmp_path):
    with pytest.raises(hn.ModelError, match="limit"):
        hn.load_samples(saved(tmp_path, "in.csv", "t,u\n" + "0,0\n" * (samples.MOST_CELLS // 2)))


WRITERS = {
    "run.csv": lambda system, run, path: run.save(path),
    "run.npz": lambda system, run, path: run.save(path),
    "run.html": lambda system, run, path: run.animate(path),
    "run.gif": lambda system, run, path: run.animate(path),
    "model.toml": lambda system, run, path: system.mechanism.save(path),
    "model.c": lambda system, run, path: system.dae().save(path),
    "model.casadi": lambda system, run, path: system.dae().save(path),
}


@pytest.fixture(scope="module")
def ran():
    system = hn.System(hn.Mechanism.from_dict(tomllib.loads(TEXTS["toml"])), compile=False)
    return system, system.simulate([0, 0.1, 0.2])


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, ran, name):
    resource = pytest.importorskip("resource")
    path, limits = saved(tmp_path, name, "old"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(OSError, match=name):
            WRITERS[name](*ran, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [(name, "old")]


def test_ctrl_c_while_writing_leaves_the_old_file_whole(tmp_path, ran, monkeypatch):
    def interrupted(table, stream):
        stream.write("t,half a he")
        raise KeyboardInterrupt

    monkeypatch.setattr("holonom.columns.write_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ran[1].save(saved(tmp_path, "run.csv", "old"))
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("run.csv", "old")]


def test_no_name_reaches_generated_c(tmp_path):
    text = TEXTS["urdf"].replace("coupler", "*/ marker").replace("sample", "marker").replace('"D"', '"marker();"')
    hn.System(loaded(tmp_path, "urdf", text)).dae(start={"A": 0.5}).save(tmp_path / "robot.c")
    assert "marker" not in (tmp_path / "robot.c").read_text(encoding="utf-8")
