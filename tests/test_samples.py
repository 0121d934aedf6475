"""Input samples as spreadsheets and loggers save them."""

import numpy as np
import pytest
from robots import saved

import holonom as hn

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CLEAN = "time,poussée gauche,pull\n0,1.5,-2\n0.25,1200.75,3e-1\n1,2,5\n"
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ALIKE = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r").rstrip(),
    "decimal commas": GERMAN,
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "blank rows": "\n" + GERMAN.replace("\n", "\n;;\n\n"),
    "title": "Rig 4, run 2;;\nexported 2026-03-01;;\n\n" + GERMAN,
    "comments": "# " + CLEAN.replace("\n1,", "\n# paused\n1,"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "units": "Time (s),poussée gauche [N],pull [N·m]\n" + BODY,
    "row of units": f"{HEADER}\ns,N,-\n{BODY}",
    "row numbers": ",time,poussée gauche,pull\n0,0,1.5,-2\n1,0.25,1200.75,0.3\n2,1,2,5\n",
    "time last": "pull,poussée gauche,t [s]\n−2,1.5,0\n.3,1200.75,0.25\n+5,2,1\n",
}


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: hn.load_samples(saved(tmp_path, "mesures d'été.csv", text), **options)


def plain(samples):
    return {name: (list(one.times), np.asarray(one.values).tolist()) for name, one in samples.items()}


TRUTH = {"poussée gauche": ([0, 0.25, 1], [1.5, 1200.75, 2]), "pull": ([0, 0.25, 1], [-2, 0.3, 5])}


@pytest.mark.parametrize("form", ALIKE)
def test_each_ordinary_form_reads_alike(load, form):
    assert plain(load(ALIKE[form])) == TRUTH


def test_a_column_of_remarks_is_named_and_left(load):
    with pytest.warns(UserWarning, match="'note'"):
        samples = load(f'{HEADER},note\n0,1.5,-2,"ok, checked."\n0.25,1200.75,0.3,\n1,2,5,run 2\n')
    assert plain(samples) == TRUTH


def test_numbered_columns_make_one_input(load):
    assert plain(load("t,f[1],f[0]\n0,2,1\n1,4,3\n")) == {"f": ([0, 1], [[1, 2], [3, 4]])}


@pytest.mark.parametrize(("interpolate", "speed"), [(False, 2), (True, 3)])
def test_samples_hold_or_ramp(load, interpolate, speed):
    cart = hn.Mechanism()
    cart.add("cart", hn.Body(1.0))
    cart.add("slide", hn.Prismatic("ground", "cart", axis=[1, 0, 0]))
    cart.add("push", hn.Motor("slide"))
    run = hn.System(cart).simulate(1.0, inputs=load("t,push\n0,2\n1,4\n", interpolate=interpolate))
    assert run.rate("slide")[-1] == pytest.approx(speed)


def test_a_mark_that_may_group_thousands_needs_the_option(load):
    text = "t;push\n0;1.250\n1;2.500\n"
    with pytest.raises(hn.ModelError, match=r"'1\.250' on line 2.*decimal='\.'"):
        load(text)
    assert plain(load(text, decimal="."))["push"][1] == [1.25, 2.5]
    assert plain(load(text, decimal=","))["push"][1] == [1250, 2500]
    with pytest.raises(hn.ModelError, match="Line 2"):
        load("t;push\n0;1.25\n1;2\n", decimal=",")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No row holds"),
        (BODY, "No header"),
        ("t,push\n0,1,5\n1,2,5\n", "Line 2.*semicolons"),
        ("t;push\n0;1,5\n1;1.200,5\n", "mix points.*line 3"),
        ("t,push\n0,1\n1,n/a\n", "Line 3, column 'push' holds 'n/a'"),
        ("t,push\n0,1\n1,nan\n", "Line 3, column 'push'"),
        ("t,push\n0,1\n\n1,\n", "Line 4, column 'push' is empty"),
        ("t,push\n0,on\n1,off\n", "No column"),
        ("t,push\n0,1\n2,1\n1,1\n", "Line 4: the time 1 follows 2"),
        ("t [ms],push\n0,1\n1,1\n", "'t' is in 'ms'"),
        ("t,push\ns,kN\n0,1\n1,1\n", "'push' is in 'kN'"),
        ("t,push,push\n0,1,1\n1,1,1\n", "Column 3"),
        ("t,f[0],f[2]\n0,1,1\n1,1,1\n", "no gaps"),
        (CLEAN.encode("cp1252"), "Line 1 is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(load, text, message):
    with pytest.raises(hn.ModelError, match=f"d'été.csv.*{message}"):
        load(text)
