"""The playground and the player, in browsers. ROSENBLATT_SCREENSHOTS names a folder."""

import base64
import json
import math
import os
import shlex
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from browsing import firefox, opened
from reading import run, run_json

import rosenblatt as rb

pytestmark = pytest.mark.slow

SIZES = [(844, 390), (800, 600), (1280, 720), (1920, 1080), (360, 740), (390, 844)]
ESTIMATORS = {
    "primal": rb.Perceptron,
    "dual": rb.DualPerceptron,
    "pocket": rb.PocketPerceptron,
    "averaged": lambda **options: rb.AveragedPerceptron(margin=0, **options),
    "kernel": lambda **options: rb.DualPerceptron(kernel="poly", degree=2, gamma=1, **options),
}
SOLVE = """setup => {
  const own = new Run(setup), text = (value, power = 2) => own.scale.text(value, power);
  const steps = own.steps.slice(1).map((step) =>
    [step.row, text(step.score, 5), text(step.b), step.remaining, step.pocket.errors,
     ...step.w.map((x) => text(x))]);
  return { steps, visits: own.visits, cycle: own.cycle, mean: own.last.mean, ...geometryOf(own) };
}"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    run("sample xor -o", folder / "xor.csv")
    for lang in ("en", "zh"):
        run(f"playground --lang {lang} -o", folder / f"playground-{lang}.html")
        flags = f"trace --algorithm pocket --max-updates 12 --lang {lang} --report"
        run(flags, folder / f"player-{lang}.html", folder / "xor.csv")
    return folder


def keep(name, picture):
    if folder := os.environ.get("ROSENBLATT_SCREENSHOTS"):
        Path(folder, f"{name}.png").write_bytes(picture)


def pixel(page, u, v):
    return page.evaluate(
        """point => {
          const { x, y } = new DOMPoint(...view.place(point)).matrixTransform(board.getScreenCTM());
          return [x, y];
        }""",
        [u, v],
    )


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("name", ["playground", "player"])
def test_the_picture_and_its_controls_fit_together(name, lang, size, browser, pages):
    with opened(browser, pages / f"{name}-{lang}.html", size) as page:
        assert "w = 0" in page.inner_text("#remark")
        for _ in range(3):
            page.click("#next")
        assert page.inner_text("[aria-current] td") == "3"
        assert ("第 3 次更新" if lang == "zh" else "Update 3") in page.inner_text("#arithmetic")
        ground, controls = (page.locator(own).bounding_box() for own in ("#ground", ".controls"))
        assert page.evaluate("scrollY") == 0 <= ground["y"]
        assert controls["y"] + controls["height"] <= size[1]
        assert ground["height"] > 0.5 * min(size[1], 0.6 * size[0])
        assert page.evaluate("steps.scrollWidth <= steps.clientWidth")
        assert page.locator("#names text").count() == (3 if name == "playground" else 4)
        keep(f"{name}-{lang}-{size[0]}", page.screenshot())


@pytest.mark.parametrize("algorithm", ESTIMATORS)
def test_its_script_agrees_with_the_library(algorithm, browser, pages):
    with opened(browser, pages / "playground-en.html") as page:
        for seed in range(30):
            generator = np.random.default_rng(seed)
            whole = generator.integers(-4, 5, (generator.integers(2, 9), 2))
            X, y = whole / 10, np.resize([1, -1], len(whole))
            if seed % 2 and np.ptp(side := np.where(whole @ [2, -1] > 0, 1, -1)):
                y = side
            eta, order = ["1", "0.1", "0.25"][seed % 3], "random" if seed % 5 == 0 else "turn"
            start = generator.integers(-3, 4, 3) / 10 * (algorithm not in ("dual", "kernel"))
            points = [[str(u), str(v), int(k)] for (u, v), k in zip(X, y, strict=True)]
            setup = {
                "points": points,
                "algorithm": algorithm,
                "eta": eta,
                "order": order,
                "tie": "book",
            }
            found = page.evaluate(SOLVE, setup | {"start": list(map(str, start))})
            given = {"coef_init": start[:2], "intercept_init": start[2]} if start.any() else {}
            check_run(found, ESTIMATORS[algorithm](eta0=float(eta)), X, y, given)
            verdict = rb.check_separability(whole, y)
            assert (found["verdict"] == "short_widest") == verdict.separable
            if verdict.separable:
                widest, own = rb.max_margin(X, y), found["widest"]
                assert own["margin"] == pytest.approx(widest.margin)
                assert own["line"] == pytest.approx([*widest.coef, widest.intercept], abs=1e-6)
                steps = {key: value / float(eta) for key, value in given.items()}
                assert own["bound"] == pytest.approx(rb.novikoff_bound(X, y, **steps).bound)
                assert algorithm == "kernel" or len(found["steps"]) <= math.ceil(own["bound"])


def check_run(found, estimator, X, y, start):
    if not (visits := found["visits"]):
        return
    expected = rb.trace(estimator, X, y, visits, decimals=True, **start)
    for (row, score, b, remaining, record, *w), step in zip(
        found["steps"], expected.steps, strict=True
    ):
        assert (row, Fraction(score), Fraction(b)) == (step.index, step.score, step.intercept)
        assert remaining == step.remaining and step.pocket_errors in (None, record)
        assert step.coef is None or list(map(Fraction, w)) == step.coef.tolist()
    if found["cycle"]:
        again = rb.trace(estimator.set_params(shuffle=False), X, y, decimals=True, **start)
        assert (again.cycle, len(again)) == (found["cycle"], len(expected))
    if isinstance(estimator, rb.AveragedPerceptron):
        listed = rb.trace(estimator, X, y, visits, decimals=True, visits=True, **start)
        steps = [[listed.start, *listed.steps][visit.step] for visit in listed.visits]
        mean = np.mean([[*step.coef, step.intercept] for step in steps], axis=0)
        assert found["mean"] == pytest.approx(mean.astype(float), abs=1e-9)


def test_the_mouse_the_keys_the_link_and_the_download(browser, pages):
    with opened(browser, pages / "playground-en.html", (1280, 800)) as page:
        assert page.inner_text("#headline") == "Converged after 7 updates."
        assert "1.414" in page.inner_text("#verdict") and "117" in page.inner_text("#verdict")
        page.check("#add_negative")
        page.mouse.click(*pixel(page, 4, 1))
        page.mouse.move(*pixel(page, 4, 1))
        page.mouse.down()
        page.mouse.move(*pixel(page, 4.5, 3.5), steps=4)
        page.mouse.up()
        for key in ["[", "]", "ArrowUp", "+", "f", "ArrowLeft", "]", "]", "Delete"]:
            page.keyboard.press(key)
        expected = [["3", "3", 1], ["1", "1", -1], ["4.5", "3.6", -1], ["2.4", "2", -1]]
        assert page.evaluate("points") == expected
        page.fill("#eta", "-1")
        assert "positive" in page.inner_text("#fault")
        page.fill("#eta", "0.1")
        page.select_option("#algorithm", "pocket")
        page.wait_for_url("**/*algorithm=pocket*")
        link, headline = page.url[page.url.index("#") :], page.inner_text("#headline")
        with page.expect_download() as download:
            page.click("#download")
        assert Path(download.value.path()).read_text().splitlines()[3] == "4.5,3.6,-1"
        for preset, algorithm in (("noisy", "averaged"), ("ring", "kernel"), ("empty", "dual")):
            page.select_option("#preset", preset)
            page.select_option("#algorithm", algorithm)
            page.locator("#slider").fill(page.get_attribute("#slider", "max"))
            keep(preset, page.screenshot(full_page=True))
    with opened(browser, pages / "playground-en.html", link=link) as page:
        assert (page.evaluate("points"), page.inner_text("#headline")) == (expected, headline)
    with opened(browser, pages / "playground-en.html", link="#points=<b>_1_1") as page:
        assert "could not be read" in page.inner_text("#fault")


def test_touch(browser, pages):
    with opened(browser, pages / "playground-zh.html", SIZES[-1], has_touch=True) as page:
        page.touchscreen.tap(*pixel(page, 1, 3))
        for tool, place in (("#flip", (4, 3)), ("#delete", (3, 3))):
            page.tap(tool)
            page.touchscreen.tap(*pixel(page, *place))
        # The drag comes last, because Chromium may swallow a tap that follows a quick swipe.
        finger = page.context.new_cdp_session(page)
        for kind, places in (("Start", [(1, 3)]), ("Move", [(2, 2)]), ("End", [])):
            touches = [dict(zip("xy", pixel(page, *own), strict=True)) for own in places]
            finger.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches}
            )
        assert page.evaluate("points") == [["4", "3", -1], ["1", "1", -1], ["2", "2", 1]]


def test_a_files_words_stay_text(browser, tmp_path):
    script = "</script><script>alert(1)</script>"
    (tmp_path / "a.csv").write_text(f"<i>a,=b,y\n0.10,2,{script}\n3,4,no\n")
    run("playground", tmp_path / "a.csv", "-o", tmp_path / "a.html")
    with opened(browser, tmp_path / "a.html") as page:
        assert page.evaluate("points") == [["0.1", "2", -1], ["3", "4", 1]]
        assert script in page.inner_text(".key") and "<i>a" in page.text_content("#stage")
        assert page.evaluate("given.header") == "<i>a,'=b,y"


@pytest.mark.parametrize("name", ["playground", "player"])
def test_firefox(name, pages, tmp_path):
    with firefox(tmp_path) as (send, events):
        context = send("browsingContext.getTree")["contexts"][0]["context"]
        send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
        address = (pages / f"{name}-zh.html").as_uri()
        send("browsingContext.navigate", context=context, url=address, wait="complete")

        def value(script):
            call = {"target": {"context": context}, "awaitPromise": False}
            answer = send("script.evaluate", expression=f"JSON.stringify({script})", **call)
            return json.loads(answer["result"]["value"])

        for id in ("ground", "rewind", "next", "next"):
            box = value(f"byId('{id}').getBoundingClientRect()")
            place = {
                "x": round(box["x"] + box["width"] / 3),
                "y": round(box["y"] + box["height"] / 3),
            }
            steps = [{"type": "pointerMove", **place}]
            steps += [{"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")]
            mouse = {"type": "pointer", "id": "mouse", "actions": steps}
            send("input.performActions", context=context, actions=[mouse])
        assert value("byId('arithmetic').textContent").startswith("第 2 次更新")
        assert value("byId('names').children.length") == 4
        picture = send("browsingContext.captureScreenshot", context=context)["data"]
        keep(f"firefox-{name}", base64.b64decode(picture))
    requests = [event["params"].get("request", {}).get("url", "log") for event in events]
    assert [own for own in requests if not own.startswith(("file:", "data:"))] == []


PHONE = (360, 740)


def set_up(page, points, **fields):
    page.evaluate("document.querySelector('details').open = true")
    page.fill("#typed", points)
    page.evaluate(
        """fields => {
          for (const [id, value] of Object.entries(fields)) byId(id).value = value;
          refresh();
        }""",
        fields,
    )


@pytest.mark.parametrize("order", ["turn", "random", "mistakes", "listed", "repeated"])
@pytest.mark.parametrize("algorithm", ESTIMATORS)
def test_the_command_that_it_shows_gives_the_same_table(algorithm, order, browser, pages, tmp_path):
    with opened(browser, pages / "playground-en.html") as page:
        for seed in range(4):
            X = np.random.default_rng(seed).integers(-4, 5, (5, 2)) / 2
            y = np.where(X @ [2, -1] > 0, 1, -1) if seed % 2 else [1, -1, 1, -1, 1]
            rows = [f"{u},{v},{label}" for (u, v), label in zip(X, y, strict=True)]
            fields = {"eta": ["1", "1/3", "0.1", "1/2"][seed], "listed": "3,1,2,5,3,4"}
            fields["tie"] = ["book", "positive", "negative", "update"][seed]
            fields["start"] = "-1/2, 0.3, -1" if seed == 2 else "0, 0, 0"
            set_up(page, "\n".join(rows), algorithm=algorithm, order=order, **fields)
            (tmp_path / "points.csv").write_text("\n".join(["x1,x2,y", *rows]))
            flags = " ".join(shlex.split(page.inner_text("#command"))[3:])
            steps = run_json(f"trace {flags}", tmp_path / "points.csv")["steps"]
            head, _, *lines = page.evaluate("tableOf(run)")
            assert len(lines) == len(steps), flags
            for line, step in zip(lines, steps, strict=True):
                cells = dict(zip(head, line, strict=True))
                assert cells["row"] == f"x{step['index'] + 1}"
                for heading, key in COLUMNS.items():
                    if heading in cells:
                        numbers = cells[heading].strip("(★ )").replace("−", "-").split(", ")
                        assert [float(Fraction(x)) for x in numbers] == list(np.ravel(step[key]))


COLUMNS = {"w": "coef", "b": "intercept", "to correct": "remaining", "record": "pocket_errors"}
COLUMNS |= {"pocket w": "pocket_coef", "pocket b": "pocket_intercept"}


def places_of(page, *selectors):
    script = "e => { const box = e.getBoundingClientRect(); return [box.x, box.y + scrollY]; }"
    return [page.locator(selector).evaluate(script) for selector in selectors]


@pytest.mark.parametrize("size", [PHONE, (740, 360)], ids=str)
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_nothing_moves_under_a_finger(lang, size, browser, pages):
    parts = "#ground", "#next", "#slider", "#steps"
    with opened(browser, pages / f"playground-{lang}.html", size) as page:
        before = places_of(page, *parts, "#algorithm", "#undo")
        for algorithm in ESTIMATORS:
            page.select_option("#algorithm", algorithm)
            page.evaluate("scrollTo(0, 0)")
            page.mouse.move(*pixel(page, 1, 1))
            page.mouse.down()
            for place in [(2, 2), (3.5, 3), (3.4, 2.9), (1, 1)]:
                page.mouse.move(*pixel(page, *place))
                assert places_of(page, *parts, "#algorithm", "#undo") == before
            page.mouse.up()
    with opened(browser, pages / f"player-{lang}.html", size) as page:
        before = places_of(page, *parts)
        for button in ["#next"] * 12 + ["#play"]:
            page.click(button)
            assert places_of(page, *parts) == before


def test_undo_and_the_arrow_keys(browser, pages):
    with opened(browser, pages / "playground-en.html", (1280, 720)) as page:
        book = page.evaluate("points")
        page.mouse.click(*pixel(page, 1, 1))
        page.keyboard.press("ArrowRight")
        assert (page.evaluate("points"), page.inner_text("[aria-current] td")) == (book, "1")
        page.mouse.down()
        page.mouse.move(*pixel(page, 2, 1), steps=5)
        page.mouse.up()
        drawing = page.evaluate("points")
        page.select_option("#preset", "xor")
        page.click("#undo")
        assert page.evaluate("points") == drawing != book
        page.keyboard.press("Control+z")
        assert page.evaluate("points") == book and page.is_disabled("#undo")


def test_typed_points_and_fields_that_cannot_be_read(browser, pages):
    with opened(browser, pages / "playground-en.html", PHONE) as page:
        set_up(page, "(3, 3) +1\n4 3 1\n1, 1, −1\n", eta="1/2")
        assert page.evaluate("tableOf(run)")[-1][2:4] == ["(1/2, 1/2)", "−3/2"]
        for field, bad, good in (("#eta", "1/0", "1"), ("#typed", "1, 2", "1, 2, 1")):
            page.fill(field, bad)
            assert page.inner_text("#headline") == page.inner_text("#fault") != ""
            assert page.is_hidden("#steps")
            page.fill(field, good)
            assert page.is_visible("#steps")


def test_it_explains_the_pocket_and_the_bound(browser, pages):
    with opened(browser, pages / "playground-en.html", PHONE) as page:
        assert "γ differs" in page.inner_text("#verdict") and page.is_hidden("#about-pocket")
        set_up(page, "1,1,1\n2,1,1\n3,3,1", algorithm="pocket")
        assert page.inner_text("#headline") == "Solved in 0 updates."
        assert "pocket: 0" in page.inner_text("#arithmetic") and page.is_visible("#about-pocket")
        page.select_option("#preset", "xor")
        _, *lines = page.evaluate("tableOf(run)")
        records = [int(line[-1].lstrip("★ ")) for line in lines]
        assert ["★" in line[-1] for line in lines[1:]] == (np.diff(records) < 0).tolist()
        assert page.inner_text("#headline").startswith("Cut short")
        set_up(page, "9,9,1\n9,9.01,-1", algorithm="primal", start="1, 0, 0")
        assert "given start" in page.inner_text("#verdict") and "cut short" in page.inner_text(
            "#verdict"
        )
    one_class = rb.trace(rb.PocketPerceptron(), [[1, 1], [2, 1]], [1, 1], decimals=True)
    assert one_class.start.pocket_errors == 0


def test_links(browser, pages):
    typed = "#algorithm=dual&eta=0.5&start=0%2C+0%2C+0&order=turn&listed=1&points=3,3,1;-1.5,1,-1"
    permissions = ["clipboard-read", "clipboard-write"]
    with opened(browser, pages / "playground-en.html", link=typed, permissions=permissions) as page:
        points = page.evaluate("points")
        assert points == [["3", "3", 1], ["-1.5", "1", -1]]
        page.click("#copy-link")
        page.get_by_text("The link is copied.").wait_for()
        link = "#" + page.evaluate("navigator.clipboard.readText()").partition("#")[2]
    assert not set("*_ ()") & set(link)
    with opened(browser, pages / "playground-en.html", link=link) as page:
        assert (page.evaluate("points"), page.input_value("#eta")) == (points, "0.5")


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_menus_and_the_slider_have_room_on_a_phone(lang, browser, pages):
    spare_room = """menu => {
      const pen = document.createElement("canvas").getContext("2d");
      pen.font = getComputedStyle(menu).font;
      const widths = [...menu.options].map((option) => pen.measureText(option.text).width);
      return menu.clientWidth - Math.max(...widths);
    }"""
    with opened(browser, pages / f"playground-{lang}.html", PHONE) as page:
        assert page.locator("#slider").bounding_box()["width"] > 130
        assert min(menu.evaluate(spare_room) for menu in page.locator("select").all()) > 24


def test_a_line_that_cannot_be_seen_is_placed_in_words(browser, tmp_path):
    run("sample xor -o", tmp_path / "xor.csv")
    run("trace --algorithm pocket --report", tmp_path / "a.html", tmp_path / "xor.csv")
    with opened(browser, tmp_path / "a.html") as page:
        frames = page.evaluate("recorded.frames")[1:]
    assert any(not frame["after"] for frame in frames)
    for frame in frames:
        assert (
            frame["after"] or "no line" in frame["remark"] or "The line is off" in frame["remark"]
        )
        assert (
            frame["pocket"]
            or "pocket has w = 0" in frame["remark"]
            or "pocket's line" in frame["remark"]
        )


def test_a_typo_is_not_erased_and_fractions_are_read(browser, pages):
    with opened(browser, pages / "playground-en.html", (1280, 720)) as page:
        page.click("summary")
        page.fill("#typed", "1, 2, +1\n3, oops, -1")
        page.mouse.click(*pixel(page, 2, 3))
        page.fill("#eta", "2")
        page.select_option("#preset", "xor")
        page.click("#undo")
        assert page.input_value("#typed") == "1, 2, +1\n3, oops, -1"
        page.fill("#typed", "1/2, －３/４, +1\n３，１，－１")
        assert page.evaluate("points") == [["0.5", "-0.75", 1], ["3", "1", -1]]


def test_hints_and_keys(browser, pages):
    with opened(browser, pages / "playground-en.html", (1280, 720)) as page:
        box = page.locator("#verdict").bounding_box()
        assert "Novikoff" in page.inner_text("#verdict") and box["y"] + box["height"] <= 720
        page.select_option("#preset", "xor")
        page.select_option("#algorithm", "pocket")
        assert "Try a random order" in page.inner_text("#headline")
        for step, control in enumerate(("#algorithm", "#fit-view"), 1):
            page.focus(control)
            page.keyboard.press("ArrowRight")
            assert page.evaluate("player.current") == step
        page.select_option("#algorithm", "averaged")
        assert "average of w and b" in page.inner_text("#result")


@pytest.mark.parametrize("size", [(844, 390), (740, 360)], ids=str)
def test_the_note_on_an_unseen_line_shows_sideways(browser, pages, size):
    link = "#algorithm=averaged&points=100,100,1;101,101,-1;100,101,1"
    with opened(browser, pages / "playground-en.html", size, link) as page:
        page.click("#next")
        assert "The mean's line is off the picture" in page.inner_text("#remark")
        box = page.locator("#remark").bounding_box()
        assert box["y"] + box["height"] <= size[1]
        assert page.evaluate("remark.scrollHeight <= remark.clientHeight + 1")
