"""The HTML animation, in a real browser with no network."""

import io
import shutil

import numpy as np
import pytest
from mechanisms import Z, parallelogram
from PIL import Image

import holonom as hn

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")

MARKUP = '</title></script><script>window.ran=1</script><b>$x$</b> &amp; <a href="x">é</a>'
JOINTS = "Array.from(plot._fullData.find(trace => trace.name == 'joint').x)"
EYE = "plot._fullLayout.scene._scene.getCamera().eye"
CLOCK = "document.querySelector('.slider-group > text').textContent"


@pytest.fixture(scope="module")
def run():
    mechanism = parallelogram(angle=1.0)
    mechanism.name = MARKUP
    mechanism.add(MARKUP, hn.Point("coupler", at=[1, -1.3, 0]))
    mechanism.add("drum", hn.Shape("crank0", "cylinder", size=[0.3, 0.3, 0.2], at=[0, -0.5, 0]))
    mechanism.add("tail", hn.Body(0.1, center=[2, 0.5, 0]))
    mechanism.add("tail", hn.Revolute("ground", "tail", at=[2, 1, 0], axis=Z))
    return hn.System(mechanism).simulate(np.linspace(0, 1, 21))


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*flags, "--enable-unsafe-swiftshader"]
        )
        yield chromium.new_context(offline=True, viewport={"width": 760, "height": 560})
        chromium.close()


@pytest.fixture(scope="module")
def page(browser, run, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "run.html"
    run.animate(path)
    page, faults = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith((path.as_uri(), "data:", "blob:")) or faults.append(request)
    )
    page.goto(path.as_uri())
    page.evaluate("window.plot = document.getElementById('animation')")
    page.wait_for_function("plot._transitionData?._frames.length == 21")
    yield page
    assert not faults


def test_the_mechanism_is_painted(page):
    pixels = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")).astype(int)
    coupler = abs(pixels - [0x2F, 0x6D, 0xB5]).sum(axis=2) < 30
    assert coupler.sum() > 300


def test_names_stay_text(page):
    assert page.evaluate("window.ran") is None
    assert page.title() == page.locator(".gtitle").text_content() == MARKUP
    assert page.locator(".legendtext").all_text_contents() == ["middle", MARKUP]


def test_the_slider_goes_to_a_time_and_the_joints_with_it(page, run):
    rail = page.locator(".slider-rail-touch-rect").bounding_box()
    page.mouse.click(rail["x"] + rail["width"] / 2, rail["y"] + 8)
    page.wait_for_function(f"{CLOCK} == 't = 0.50 s' && plot._fullLayout._currentFrame == '10'")
    swing = np.sin(run.coordinate("pivot0")[10])
    page.wait_for_function(f"Math.abs({JOINTS}[1] - {swing}) < 1e-6")
    assert page.evaluate(JOINTS) == pytest.approx([0, swing, 2, 2 + swing, 2], abs=1e-6)


def test_it_orbits_while_it_plays_to_the_end(page):
    before = page.evaluate(EYE)
    page.get_by_text("Play", exact=True).click(force=True)
    page.mouse.move(60, 250)  # clear of the legend, which that name makes wide
    page.mouse.down()
    page.mouse.move(200, 250, steps=5)
    page.wait_for_function(f"{CLOCK} == 't = 1.00 s'")
    page.mouse.up()
    after = page.evaluate(EYE)
    assert max(abs(after[axis] - before[axis]) for axis in "xyz") > 0.5


def test_it_shows_itself_in_a_notebook(browser, run):
    page = browser.new_page()
    page.set_content(run[:2].animate()._repr_html_(), timeout=120_000)
    assert page.frame_locator("iframe").locator(".gtitle").text_content(timeout=120_000) == MARKUP
