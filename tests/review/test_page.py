import csv
import io
import re
import shutil
import zipfile
from dataclasses import replace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.harness.browser import CHROMIUM, chromium, review_server
from benchmarks.synthetic.numbered import (
    COLUMNS,
    ROWS,
    beeps,
    described,
    read_numbers,
    segment,
)
from gpu_pipeline.archive.votes import VoteStore
from gpu_pipeline.archive.writer import ArchiveWriter
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.games import GameResult
from gpu_pipeline.ranking.feedback import feedback
from gpu_pipeline.ranking.season import rank
from tests.delivery.sources import write_numbered
from tests.ranking.archives import write
from tests.review.clients import LONG_TITLE

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

WAIT_MS = 60_000
expect.set_options(timeout=WAIT_MS)
CHOSEN = ".play[aria-selected=true]"
SHOWS_NUMBER = f"""(number) => {{
    const [video, canvas] = [document.querySelector("video"), new OffscreenCanvas(80, 30)];
    if (video.seeking || video.readyState < 2) return false;
    const context = canvas.getContext("2d");
    context.drawImage(video, 0, 0, 80, 30);
    const isLit = (bit) => context.getImageData(
        (bit % {COLUMNS}) * 10 + 5, Math.floor(bit / {COLUMNS}) * 10 + 5, 1, 1).data[0] > 125;
    return [...Array({ROWS * COLUMNS}).keys()].every((bit) => isLit(bit) === !!(number >> bit & 1));
}}"""
# Timed in the page, where a busy machine cannot stretch the gap.
TWO_KEYS = """async ([first, second, gap]) => {
    const press = (key) =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    press(first);
    const isPending = document.getElementById("actions").ariaBusy;
    await new Promise((done) => setTimeout(done, gap));
    press(second);
    return isPending;
}"""
KEY_AS_THE_PLAY_CHANGES = """() => new Promise((done) => {
    const press = (key) =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const where = document.getElementById("where");
    const observer = new MutationObserver(() => {
        if (where.textContent.includes("0:00 to 0:01")) return;
        observer.disconnect();
        done(press("x"));
    });
    observer.observe(where, { childList: true });
    press("k");
})"""


@pytest.fixture(scope="module")
def served(pristine, tmp_path_factory):
    archive = shutil.copytree(pristine, tmp_path_factory.mktemp("page") / "archive")
    with review_server(archive) as (url, _), chromium() as browser, browser.new_context() as tabs:
        tabs.set_default_timeout(WAIT_MS)
        yield archive, url, tabs


@pytest.fixture
def user(request):
    return f"<i>{request.node.name[-40:]}"


@pytest.fixture
def open_tab(served, user):
    """Each test is its own user. Any script error, or request to another host, fails it."""
    _, url, context = served
    problems, origin = [], url.partition("?")[0]

    def opened(filters="game=master", name=user):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: origin not in sent.url and problems.append(sent.url))
        page.goto(f"{url}&user={quote(name)}&{filters}")
        expect(page.locator(CHOSEN)).to_be_visible()
        return page

    yield opened
    for page in context.pages:
        page.close()
    assert not problems


@pytest.fixture
def page(open_tab):
    return open_tab()


@pytest.fixture
def votes(served, user):
    """The user's stored votes, as the second at which the play starts and the verdict."""
    store = VoteStore(served[0])
    return lambda: [(one.start_s, one.verdict) for own in store.rounds(user) for one in own]


@pytest.fixture
def extra(served, tmp_path):
    """A game for a test to add, and its source. It is removed afterwards."""
    source = write_numbered(tmp_path / "extra.mp4", 25, 3, first=500, sound=beeps(3))
    result = GameResult(described(source, game="extra"), segments=[segment((1, 2), 1)])
    yield source, result
    write(served[0], result)
    write(served[0], remove=["extra"])


def settle(page):
    expect(page.locator("#actions")).not_to_have_attribute("aria-busy", "true")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def choose(page, index):
    page.locator(".play").nth(index).click()


def download(page, form=None):
    if not page.locator("#download").is_visible():
        page.locator("#open-download").click()
    if form:
        page.get_by_label("Format").select_option(form)
    with page.expect_download() as started:
        page.locator("#start-download").click()
    return started.value.path()


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def listed(page):
    return page.locator(".play").evaluate_all("rows => rows.map((row) => row.dataset.id)")


def test_an_mxf_master_shows_plays_and_is_explained(page, served):
    assert served[1].startswith("http://127.0.0.1:")
    assert "token" not in page.url
    page.wait_for_function("() => document.querySelector('.play img').naturalWidth > 0")
    expect(page.locator("#bits")).to_contain_text("Excited speech9 s")
    expect(page.locator("#outcome")).to_have_text("run")
    expect(page.locator("#score")).to_have_text("NYM 1 → NYM 2")
    expect(page.locator("#why-text")).to_have_text(rank(served[0], game="master")[0].why)
    expect(page.locator("#timeline .span")).to_have_count(5)
    expect(page.locator("#timeline .break")).to_have_count(1)
    page.keyboard.press("Space")
    page.wait_for_function("() => document.querySelector('video').ended")
    assert page.evaluate("document.querySelector('video').videoWidth") == 128
    page.locator("#timeline .span").nth(3).click()
    expect(page.locator("#where")).to_contain_text("0:03 to 0:04")


def test_keys_vote_rerank_and_undo(open_tab, served, user):
    page = open_tab("")
    before, groups = listed(page), page.locator("#groups div").all_text_contents()
    press(page, *"xk4")
    expect(page.locator(".badge", has_text="★ 4")).to_be_visible()
    expect(page.locator("#tally")).to_have_text("1 kept · 1 rejected")
    assert listed(page) == [play.id for play in rank(served[0], user=user)]
    assert before[0] not in listed(page)
    sport = page.locator("#weights-sport").text_content()
    (learned,) = (one for one in feedback(served[0], user=user).weights if one.sport == sport)
    shares = [f"{share:.0%}{name}" for name, share in learned.groups.items()]
    assert page.locator("#groups div").all_text_contents() == shares != groups
    for key in "uuu":
        page.keyboard.press(key)
    expect(page.locator("#undo")).to_be_disabled()
    expect(page.locator(CHOSEN)).to_have_attribute("data-id", before[0])
    assert listed(page) == before


def test_a_second_key_or_click_never_reaches_an_unseen_play(page, votes):
    page.evaluate(KEY_AS_THE_PLAY_CHANGES)
    settle(page)
    assert votes() == [(0, "keep")]
    assert page.evaluate(TWO_KEYS, ["5", "k", 120]) == "true"
    settle(page)
    page.locator("#reject").dblclick(delay=60)
    settle(page)
    assert votes() == [(0, "keep"), (1, "score"), (1, "keep"), (2, "reject")]


@pytest.mark.parametrize("box", ["Team", "Reviewing as"])
def test_a_half_typed_box_does_not_move_a_vote(open_tab, user, votes, box):
    page = open_tab(name=user if box == "Team" else "someone")
    choose(page, 3)
    page.get_by_label(box).fill("cubs" if box == "Team" else user)
    page.locator("#reject").click(delay=300)
    settle(page)
    assert votes() == [(3, "reject")]


def test_keys_work_after_the_players_controls_and_keep_twice_clears(page):
    page.locator("#mute").click()
    press(page, "k")
    page.locator("#seek").click()
    press(page, "k")
    expect(page.locator("#tally")).to_have_text("2 kept · 0 rejected")
    choose(page, 0)
    page.locator("#keep").click()
    expect(page.locator("#tally")).to_have_text("1 kept · 0 rejected")
    expect(page.locator("#keep")).to_have_attribute("aria-pressed", "false")


def test_undo_takes_back_only_what_its_own_tab_did(open_tab, user, votes):
    first, second = open_tab(), open_tab(name=user.upper())
    press(first, "x")
    second.locator(".play", has_text="0:03").click()
    press(second, "k")
    expect(first.locator("#tally")).to_have_text("1 kept · 1 rejected")
    first.reload()
    expect(first.locator(CHOSEN)).to_be_visible()
    press(first, "u", "u")
    expect(first.locator("#toast")).to_contain_text("nothing to undo")
    assert votes() == [(3, "keep")]


def test_the_page_follows_a_game_that_grows_is_renamed_and_is_forgotten(open_tab, served, extra):
    page, (_, result) = open_tab(""), extra
    write(served[0], replace(result, record=replace(result.record, is_growing=True)))
    page.locator(".play", has_text="extra").click()
    expect(page.locator("#summary")).to_have_text("3 games · 9 plays · 1 still being recorded")
    expect(page.locator("#where")).to_contain_text("Still being recorded")
    with ArchiveWriter(served[0]) as writer:
        entry = writer.named("extra")
        renamed = replace(entry.game, name="renamed")
        writer.update(renamed, entry.record, {}, keep=entry.parts, stamp="")
    expect(page.locator("#title")).to_have_text("renamed")
    write(served[0], remove=["renamed"])
    expect(page.locator(".play")).to_have_count(8)
    expect(page.locator("#stage")).to_be_hidden()
    expect(page.locator("#toast")).to_be_hidden()


def test_the_preview_follows_its_source_and_its_analysis(open_tab, served, extra):
    source, result = extra
    write(served[0], result)
    moved = source.rename(source.with_name("moved.mp4"))
    page = open_tab("game=extra")
    expect(page.locator("#player-message")).to_contain_text("relinks")
    assert "--" not in page.locator("#player-message").text_content()
    moved.rename(source)
    expect(page.locator("#player-message")).to_be_hidden()
    page.wait_for_function(SHOWS_NUMBER, arg=525)
    with page.expect_response("**/previews/**") as fetched:
        write(served[0], replace(result, record=replace(result.record, audio_tracks=())))
    assert fetched.value.request.sizes()["responseBodySize"] > 0  # so not from the cache


def test_a_mistyped_game_empties_the_list_and_takes_no_vote(open_tab, user, votes):
    page = open_tab("")
    page.locator("[name=game]").press_sequentially("kx1")
    press(page, "Enter", "x")
    expect(page.locator("#empty")).to_contain_text("No game is named 'kx1'")
    assert (listed(page), votes()) == ([], [])
    page.locator("[name=game]").fill("")
    page.get_by_label("Sport").select_option("generic")
    expect(page.locator(".play .name")).to_have_text(["<b>silent & co"] * 3)
    expect(page.locator("#title")).to_have_text("<b>silent & co")
    page.reload()
    expect(page.locator(".play")).to_have_count(3)
    expect(page.locator("#user")).to_have_value(user)


def test_dates_outcomes_and_words_narrow_the_list(open_tab, votes):
    page, said = open_tab("date_from=2024-01-01"), []
    page.on("request", lambda sent: said.extend(re.findall(r"date_to=([\d-]+)", sent.url)))
    page.locator("[name=date_to]").press_sequentially("06062024")
    expect(page.locator(".play")).to_have_count(5)
    assert set(said) == {"2024-06-06"}
    settle(page)
    press(page, "3")
    assert votes() == [(0, "score")]
    page.get_by_label("Outcome").select_option("run")
    expect(page.locator(".play .name")).to_have_text([LONG_TITLE])
    page.get_by_label("Outcome").select_option("")
    expect(page.locator(".play")).to_have_count(5)
    page.get_by_label("Search").fill("deepest park")
    press(page, "Enter")
    expect(page.locator(".play .name")).to_have_text([LONG_TITLE])


def test_trims_are_the_frames_on_screen_also_beyond_the_clip(open_tab):
    page = open_tab("sport=generic")  # at 59.94 fps; its third play is frames 120 to 179
    choose(page, 2)
    page.get_by_label("In one frame later").click()
    page.wait_for_function(SHOWS_NUMBER, arg=1121)
    press(page, ",", ",", ",")
    page.wait_for_function(SHOWS_NUMBER, arg=1118)
    press(page, "i", "ArrowRight", ".")
    page.wait_for_function(SHOWS_NUMBER, arg=1239)
    press(page, "o")
    page.get_by_label("Out one frame earlier").click()
    expect(page.locator("#out-time")).to_have_text("0:03.987")
    press(page, "u")
    expect(page.locator("#cut-length")).to_have_text("1 clip · 0:02.0")
    assert read_numbers(download(page)) == list(range(1118, 1240))


def test_a_skimmed_play_is_shown_and_delivered_by_its_exact_edges(open_tab, served, extra):
    _, result = extra
    doubt = Event("cut", 2, 2, {"after_s": 1.6, "exact": False})
    write(served[0], replace(result, events=[doubt]))
    page = open_tab("game=extra")
    ranked = read_numbers(download(page))
    assert ranked[0] == 525 and 539 <= ranked[-1] < 549  # it is listed up to 549
    page.locator("#close-download").click()
    expect(page.locator("#out-time")).to_have_text(f"0:{(ranked[-1] - 499) / 25:06.3f}")
    press(page, "k")
    expect(page.locator("#cut-length")).to_have_text(f"1 clip · 0:{len(ranked) / 25:04.1f}")
    assert read_numbers(download(page)) == ranked


def test_the_cut_list_is_ordered_titled_and_delivered_whatever_the_filter(open_tab):
    page = open_tab("sport=generic&only=unvoted")
    press(page, *"kkk")
    expect(page.locator(".play")).to_have_count(0)
    rows = page.locator("#cut li")
    rows.nth(2).drag_to(rows.nth(0))
    expect(rows.nth(0)).to_contain_text("0:02")
    rows.nth(1).click()
    press(page, "Shift+ArrowDown", "t")
    page.keyboard.type("<b>Kick, off")
    press(page, "Enter")
    expect(rows.nth(2)).to_contain_text("<b>Kick, off")
    page.reload()
    expect(page.locator("#cut-summary")).to_have_text("3 clips · 0:03.0")
    cut = [(round(float(row["in_s"])), row["title"]) for row in rows_of(download(page, ".csv"))]
    assert cut == [(2, ""), (1, ""), (0, "<b>Kick, off")]


def test_the_best_n_download_once_without_what_was_rejected(page):
    press(page, "ArrowDown", "x")
    page.locator("#open-download").click()
    page.get_by_label("Minutes", exact=True).fill("")
    page.get_by_label("Number of plays").fill("3")
    page.keyboard.press("Tab")
    with page.expect_download() as reel:
        page.locator("#start-download").dblclick()
    assert read_numbers(reel.value.path()) == [*range(25), *range(50, 100)]
    expect(page.locator("#jobs li", has_text="The best 3")).to_have_count(1)


def test_a_download_can_be_cancelled_and_its_link_and_notes_outlive_a_reload(page):
    newest = page.locator("#jobs li").first
    page.locator("#open-download").click()
    page.get_by_label("Minutes", exact=True).fill("1")
    page.get_by_label("Height").fill("2160")  # which takes long enough to cancel
    page.locator("#start-download").click()
    expect(newest.locator("progress")).to_be_visible()
    newest.get_by_role("button", name="Cancel").click()
    expect(newest).to_contain_text("Cancelled")
    page.get_by_label("Height").fill("51")
    page.locator("#start-download").click()
    expect(newest.locator("p")).to_have_text("height must be even for H.264, not 51.")
    page.get_by_label("Height").fill("")
    download(page, "clip")
    page.reload()
    expect(page.locator(CHOSEN)).to_be_visible()
    page.locator("#open-download").click()
    expect(newest).to_contain_text("cannot fill 60 s")
    with page.expect_download() as again:
        newest.get_by_role("link").click()
    assert len(zipfile.ZipFile(again.value.path()).namelist()) == 5


def test_at_768_px_titles_are_whole_and_nothing_sticks_out(page):
    page.set_viewport_size({"width": 768, "height": 1024})
    press(page, "k")
    choose(page, 0)
    expect(page.get_by_text(LONG_TITLE)).to_have_count(3)
    cut_off = page.locator("html, header, #filters, #view, #stage, aside, h2, .name").evaluate_all(
        "all => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.outerHTML)"
    )
    assert not cut_off
