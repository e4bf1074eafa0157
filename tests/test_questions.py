import json
import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from loopback.chat import said
from pytest import approx
from scipy.stats import norm

import ladder
from ladder.tasks.questions.grpo import SETTINGS, proper_score
from ladder.tasks.questions.prompts import WORDINGS

DAY = "2026-03-03"  # q58 is due, frozen on 2026-02-28


@pytest.fixture
def chance(cli):
    def run(entry, *options, subject="q58"):
        arguments = "predict", "questions", "--date", DAY, "--subject", subject, "--entry", entry, "--format", "csv"
        return cli(*arguments, *options).table.filter(label="YES")["probability"].item()

    return run


@pytest.fixture
def script(endpoint):
    """Answers with a function of the messages, and lists the conversations."""

    def install(answer):
        seen = []
        endpoint.routes["llm"] = lambda _, request: seen.append(request["messages"]) or answer(request["messages"])
        return seen

    return install


def test_the_baselines_are_scored_by_brier_and_log_score(questions):
    board = ladder.backtest("questions", start="2026-03-01").leaderboard
    scored = questions.filter(pl.col("due_date") >= date(2026, 3, 1))
    outcome, market = scored["outcome"].to_numpy(), scored["market_probability"].to_numpy()
    # Those frozen in February count the answers known on February 1, and the rest those known on March 1.
    counts = [26 if frozen.month == 2 else 54 for frozen in scored["freeze_time"]]
    base = np.array([(questions["outcome"][:count].sum() + 1) / (count + 2) for count in counts])
    for entry, forecast in {"market": market, "base-rate": base}.items():
        row = board.row(by_predicate=pl.col("entry") == entry, named=True)
        assert row["rps"] == approx(np.mean((forecast - outcome) ** 2))
        assert row["log_score"] == approx(np.log(np.where(outcome, forecast, 1 - forecast)).mean())


def test_asking_a_question_again_does_not_narrow_the_interval(questions, load):
    def width():
        board = ladder.backtest("questions", entry="market").leaderboard.filter(entry="market")
        return board["cases"].item(), (board["rps_high"] - board["rps_low"]).item()

    cases, before = width()
    load(questions=pl.concat(questions.with_columns(pl.col("due_date") - timedelta(days=n)) for n in (1, 2)))
    assert width() == (3 * cases, approx(before, rel=0.1))


def test_a_question_answered_by_its_read_is_not_scored(load):
    row = {"question": "Will it?", "freeze_time": "2026-03-01T00:00Z", "market_probability": 0.9, "outcome": "yes"}
    ends = {"early": "2026-02-28T00:00Z", "between": "2026-03-04T00:00Z", "late": "2026-03-09T00:00Z"}
    load(questions=[row | {"id": name, "due_date": "2026-03-05", "resolved_at": end} for name, end in ends.items()])
    for read, expected in {"freeze": ["import/between", "import/late"], "due": ["import/late"]}.items():
        assert sorted(ladder.backtest("questions", read=read).scores.filter(entry="market")["subject"]) == expected


def test_the_key_goes_to_the_endpoint_alone_and_a_reply_is_paid_for_once(
    questions, endpoint, script, chance, cli, home, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    seen = script(lambda _: said("The probability of rain is low.\n**Probability:** 35%"))
    assert [chance("api:m"), chance("api:m", "--offline")] == approx([0.35, 0.35])
    assert len(seen) == 1
    assert endpoint.authorizations == {"Bearer sk-secret"}
    assert re.findall(r"0\.\d+", seen[0][0]["content"]) == ["0.25"]  # the example, and not the market's price

    endpoint.fail("llm", (401, {"error": {"message": "Incorrect API key provided: sk-secret"}}))
    failed = cli("predict", "questions", "--date", DAY, "--entry", "api:other", status=1)
    assert "OPENAI_API_KEY" in failed.err
    assert "sk-secret" not in failed.out + failed.err
    assert not [path for path in home.rglob("*") if path.is_file() and b"sk-secret" in path.read_bytes()]


@pytest.mark.parametrize("reply", ["I cannot say.", "Probability: 35", "It passed 3 votes to 1", None])
def test_a_reply_without_a_probability_is_no_forecast(questions, script, cli, reply):
    script(lambda _: said(reply))
    assert "gave no probability" in cli("backtest", "questions", "--from", DAY, "--entry", "api:m", status=1).err


def test_the_trimmed_mean_and_the_mix(questions, script, chance):
    answers = dict(zip(WORDINGS, [0.99, 0.2, 0.3, 0.01, 0.7], strict=True))
    script(lambda messages: said(next(str(p) for text, p in answers.items() if f"\n{text}" in messages[0]["content"])))
    assert chance("api:m+prompts") == approx(0.4)
    assert chance("api:m+prompts+mix") == approx(0.8 * questions["market_probability"][58] + 0.2 * 0.4)


def test_calibration_takes_a_constant_model_to_the_earlier_base_rate(questions, script, chance):
    script(lambda _: said("0.95"))
    assert chance("api:m+calibrated") == approx(questions["outcome"][:26].mean(), abs=0.02)


def test_search_is_cut_at_the_read_and_the_judge_drops_what_gives_the_answer_away(questions, load, script):
    spoiler = "Council vote 58 on the bridge will pass"
    load(
        documents=[
            {"published_at": "2026-02-27T00:00Z", "text": f"{spoiler}, says a misdated page."},
            {"published_at": "2026-02-28T12:01Z", "text": f"{spoiler}: too late."},
            {"published_at": "2026-02-27T00:00Z", "captured_at": "2026-06-01T00:00Z", "text": f"{spoiler}: edited."},
        ]
    )

    def answer(messages):
        text = messages[0]["content"]
        return said("0.9" if "misdated" in text else "0.1")

    seen = script(answer)
    result = ladder.backtest("questions", start=DAY, end=DAY, entry=["api:m+search", "api:m+judge"])
    briers = dict(result.leaderboard["entry", "rps"].rows())
    outcome = questions["outcome"][58]
    assert (briers["api:m+search"], briers["api:m+judge"]) == approx(((0.9 - outcome) ** 2, (0.1 - outcome) ** 2))
    assert result.leaderboard.filter(entry="api:m+judge")["leak_rate"].item() == approx(1 / 3)
    assert not re.search("too late|edited|March", json.dumps(seen))


def test_tools_answer_from_what_was_known(load, script, chance):
    asked = {"id": "q58", "question": "Will it?", "freeze_time": "2026-03-02T12:00Z", "due_date": DAY}
    load(
        questions=[asked],
        documents=[{"published_at": f"2026-03-0{n}T00:00Z", "text": f"Bridge news {n}"} for n in (2, 3)],
        observations=[
            {"station": "KNYC", "date": f"2026-03-0{n}", "quantity": "high", "value": 40 + n} for n in (1, 2)
        ],
        bars=[{"symbol": "^GSPC", "end_time": f"2026-03-02T{n}:00Z", "close": 6000 + n} for n in (11, 13)],
    )
    calls = {
        "search": {"query": 'bridge" OR *'},
        "weather": {"station": "knyc", "day": DAY},
        "prices": {"underlying": "spx"},
        "read": {"page": 1},
        "reset": {"read_at": "2030-01-01T00:00Z"},
    }
    seen = script(lambda messages: said(**calls) if len(messages) == 1 else said("0.5"))
    assert chance("api:m+tools") == 0.5
    found, observed, prices, wrong, refused = (each["content"] for each in seen[1][2:])
    assert re.fullmatch(r"\[\w+\] 2026-03-02 Bridge news 2", found)
    assert (observed, prices) == ("2026-03-01 observed high: 41", "2026-03-02 11:00 UTC: 6011")
    assert wrong.startswith("Bad arguments")
    assert refused.startswith("The tools are")


def test_a_model_that_never_stops_calling_tools_is_stopped(questions, script, cli):
    seen = script(lambda _: said(search={"query": "bridge"}))
    cli("predict", "questions", "--date", DAY, "--entry", "api:m+tools", status=1)
    assert len(seen) == 7


def test_forecastbench_files(cli, tmp_path):
    common = {"freeze_datetime": "2026-02-20T00:00:00+00:00", "question": "Will it?", "background": "", "url": "N/A"}
    asked = [
        common | {"id": 7, "source": "manifold", "freeze_datetime_value": "0.25"},
        common | {"id": "open", "source": "polymarket", "freeze_datetime_value": "0.5"},
        common | {"id": "DGS10", "source": "fred", "freeze_datetime_value": "0.41"},
        common | {"id": ["7", "8"], "source": "manifold", "freeze_datetime_value": "N/A"},
    ]
    answered = [
        {"id": "7", "source": "manifold", "resolved": True, "resolved_to": 1.0, "resolution_date": "2026-04-01"},
        {"id": "open", "source": "polymarket", "resolved": False, "resolved_to": 1.0, "resolution_date": "2026-04-01"},
    ]
    for name, rows in {"questions": asked, "resolutions": answered}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"forecast_due_date": "2026-03-01", name: rows}))
        cli("import", tmp_path / f"{name}.json")
    scores = ladder.backtest("questions").scores.filter(entry="market")
    assert scores["subject", "date", "rps"].rows() == [("manifold/7", date(2026, 3, 1), approx(0.75**2))]


def test_an_export_imports_whole(questions, cli, stored, tmp_path, monkeypatch):
    before = {name: stored(name) for name in ("questions", "documents")}
    for name in before:
        cli("export", name, tmp_path / "out" / f"{name}.csv")
    monkeypatch.setenv("LADDER_HOME", str(tmp_path / "other"))
    cli("import", tmp_path / "out")
    assert all(stored(name).equals(rows) for name, rows in before.items())
    assert before["questions"]["outcome"].sum() == questions["outcome"].sum()
    assert "questions/simulated" in cli("status").out


def test_any_kalshi_ticker_is_a_question_and_is_scored_once_it_settles(mock, clock, cli):
    ticker = next(
        each["ticker"]
        for each in mock.build("kalshi", "markets", {"series_ticker": ["KXHIGHNY"], "status": ["open"]})["markets"]
        if each["yes_bid_dollars"] == "0.3600"
    )
    table = cli("predict", "questions", "--subject", ticker, "--format", "csv").table
    assert table.filter(label="YES")["probability"].item() == approx(0.37)
    clock.move_to(datetime(2026, 12, 5, tzinfo=UTC))
    cli("fetch", "questions")
    won = mock.build("kalshi", f"markets/{ticker}", {})["market"]["result"] == "yes"
    assert ladder.backtest("questions").scores.filter(entry="market")["rps"].item() == approx((0.37 - won) ** 2)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("smolm2", "smollm2"),
        ("smollm2+serach", "search"),
        ("smollm2+tools", "endpoint models"),
        ("market+search", "reads nothing"),
        ("adapter:nowhere", "ladder train"),
    ],
)
def test_a_wrong_entry_is_explained(questions, cli, entry, message):
    assert message in cli("backtest", "questions", "--entry", entry, status=2).err


def rewards(kind, answer, outcomes):
    turns = [{"role": "assistant", "content": answer}]
    return np.array(proper_score([turns] * len(outcomes), [kind] * len(outcomes), outcomes))


@given(st.integers(0, 100), st.integers(0, 100))
def test_the_reward_is_highest_for_the_true_probability(true, other):
    def expected(answer):
        return rewards("question", answer, [0, 1]) @ [1 - true / 100, true / 100]

    assert SETTINGS["scale_rewards"] == "none"
    assert true == other or expected(f"Probability: {true}%") > expected(f"Probability: {other}%")
    assert expected(f"Probability: {other}%") >= expected("Who knows?")


@pytest.mark.parametrize(
    "other", ["mean=71 sd=2.5", "mean=70 sd=2", "mean=70 sd=3", "mean=70 sd=0.01", "mean=70 sd=0", "__import__('os')"]
)
def test_the_reward_is_highest_for_the_true_temperature_distribution(other):
    highs = np.arange(55, 86)
    chances = norm.cdf(highs + 0.5, 70, 2.5) - norm.cdf(highs - 0.5, 70, 2.5)
    best = rewards("temperature", "mean=70 sd=2.5", highs) @ chances
    assert best == approx((chances**2).sum(), abs=1e-4)
    assert rewards("temperature", other, highs) @ chances < best


def test_a_tools_reply_earns_no_reward():
    assert proper_score([[{"role": "tool", "content": "Probability: 1"}]], ["question"], [1]) == [-1]


def test_a_sealed_round_of_questions(questions, endpoint, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "round.yaml").write_text(
        "task: questions\ncutoff: 2026-02-20\nwindow: {from: 2026-03-01, to: 2026-03-10}\nlearning: true\n"
        "entries: [market, 'api:m+search+mix']\nhypotheses: ['api:m+search+mix minus market: interval above 0']\n"
    )
    cli("seal", "freeze", "round.yaml", "--dry-run")
    cli("seal", "capture", "round.yaml")
    cli("seal", "score", "round.yaml")
    sealed = pl.read_csv(tmp_path / "round" / "results" / "scores.csv").sort("entry", "date")
    tested = ladder.backtest("questions", start="2026-03-01", end="2026-03-10", entry=["market", "api:m+search+mix"])
    assert sealed.height == 20
    assert sealed["log_score"].to_list() == approx(tested.scores.sort("entry", "date")["log_score"].to_list(), abs=1e-3)


def test_a_reasoning_model_gets_its_own_message_back_and_the_users_fields(cli, questions, endpoint, home):
    """As current servers do, this one refuses tools without a field, and a call that has lost its signature."""

    def strict(path, request):
        if request.get("reasoning_effort") != "none":
            return 400, [{"error": {"message": "Set reasoning_effort to 'none'. Your key sk-ab***yz is fine."}}]
        if len(request["messages"]) == 1:
            reply = said(search={"query": "bridge"})
            message = reply["choices"][0]["message"]
            message["reasoning_content"], message["tool_calls"][0]["extra_content"] = "Hm.", {"signature": "abc"}
            return reply
        back = request["messages"][1]
        is_whole = (back.get("reasoning_content"), back["tool_calls"][0].get("extra_content")) == (
            "Hm.",
            {"signature": "abc"},
        )
        return said("Probability: 0.25") if is_whole else (400, {"error": {"message": "A signature is missing."}})

    endpoint.routes["llm"] = strict
    command = ("backtest", "questions", "--from", "2026-03-10", "--entry", "api:m+tools")
    error = cli(*command, status=1).err
    assert "Set reasoning_effort to 'none'" in error
    assert not re.search("sk-ab|API_KEY", error)
    services = yaml.safe_load((home / "services.yaml").read_text())
    services["llm"]["request"] = {"reasoning_effort": "none"}
    (home / "services.yaml").write_text(yaml.safe_dump(services))
    cli(*command, "--out", home / "out")
    assert pl.read_csv(home / "out" / "scores.csv")["mean"].unique().to_list() == [0.25]
