"""The trader's desk, for New York, whose models say 80 give or take 2."""

import json
import re
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest
from handmade import DAY, PREDICT, READ, forecast, history, quotes, rungs, winner
from pytest import approx

import ladder

AFTERNOON = f"{DAY}T19:20Z"
EVENT = "KXHIGHNY-26AUG18"
TABLE = ("predict", "--offline", "--subject", "nyc", "--quantity", "high", "--date", DAY)


def readings(values):
    return [
        {"station": "KNYC", "time": f"{DAY}T{time}:00Z", "value": value, "unit": "F"} for time, value in values.items()
    ]


def said(result):
    return " ".join(result.out.split())


@pytest.fixture
def eve(load):
    load(**history(outcome=None, days=40), rungs=rungs(), quotes=quotes(rungs()))


@pytest.fixture
def held(tmp_path):
    def write(content, name="held.csv"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


def test_the_day_so_far(cli, load, eve, tmp_path):
    load(readings=readings({"16:51": 78, "17:51": 80, "18:51": 78}))
    shown = said(cli(*TABLE, "--as-of", AFTERNOON))
    assert "New York high, today, Tue 18 Aug 2026, as of 3:20 pm EDT" in shown
    assert "High so far 80° at 1:51 pm. Now 78° and falling; next report 3:51 pm. 78° or below is out." in shown
    table = cli(*PREDICT, "--as-of", AFTERNOON).table
    assert f"{table['probability'][3:].sum():.0%} chance of 81° or above." in shown
    assert table["so_far", "latest_reading"].unique().rows() == [(80, 78)]
    assert f"{table['latest_reading_time'][0]:%H:%M}" == "18:51"
    cli(*TABLE, "--as-of", AFTERNOON, "--out", tmp_path / "day.html")
    page = (tmp_path / "day.html").read_text()
    assert page.count("<circle") == 3
    assert re.search(r'href="#(.+?)"', page)[1] == re.search(r'<section id="(.+?)"', page)[1]


def test_a_reading_in_whole_celsius_is_a_range(cli, load, eve):
    load(readings=readings({"18:51": 78.8}))  # 26 °C
    assert "High so far 78° to 80° at 2:51 pm. Now 78° to 80°" in said(cli(*TABLE, "--as-of", AFTERNOON))


@pytest.mark.parametrize("subject", ["nyc", "New York", "new-york", "KXHIGHNY", f"{EVENT.lower()}-2"])
def test_a_subject_as_people_say_it(eve, subject):
    day = {} if "26" in subject else {"date": DAY}
    table = ladder.predict(subject=subject, quantity=None if "high" in subject.lower() else "high", offline=True, **day)
    assert table["subject", "quantity", "date"].unique().rows() == [("KNYC", "high", DAY)]


class TestWhatChanged:
    LATER = "2026-08-17T20:25Z"

    @pytest.mark.parametrize("cause", ["readings", "runs", "quotes"])
    def test_a_move_is_put_down_to_its_cause(self, cli, load, eve, cause):
        news = {
            "readings": {"readings": [{"station": "KNYC", "time": "2026-08-17T20:05Z", "value": 88, "unit": "F"}]},
            "runs": {"forecasts": [forecast(DAY, 84, hour="20:10")]},
            "quotes": {"quotes": quotes(rungs(), [0.04, 0.08, 0.22, 0.46, 0.20], time="2026-08-17T20:10Z")},
        }
        load(**news[cause])
        table = cli(*PREDICT, "--as-of", self.LATER, "--since", READ).table
        assert table["probability_before"].to_list() == approx(cli(*PREDICT).table["probability"].to_list())
        moves = {name: table[f"moved_by_{name}"] for name in news}
        assert (table["probability_before"] + sum(moves.values())).to_list() == approx(table["probability"].to_list())
        assert moves.pop(cause)[3] > 0.01
        assert all(each.abs().max() < 0.004 for each in moves.values())

    def test_since_the_last_look(self, cli, load, eve, clock):
        load(forecasts=[forecast(DAY, 84, hour="20:10")])
        assert "first look" in cli(*TABLE, "--as-of", READ, "--since", "last").err
        cli(*PREDICT, "--as-of", "2026-08-17T20:15Z")  # a cron job's file is no look
        assert (
            "What changed since 4:00 pm EDT on Mon 17 Aug" in cli(*TABLE, "--as-of", self.LATER, "--since", "last").out
        )
        clock.move_to(f"{DAY}T03:00Z")
        assert "first look" in cli(*TABLE, "--since", "last").err

    def test_a_time_after_the_read_is_refused(self, cli, eve):
        assert "is after the read" in cli(*TABLE, "--since", self.LATER, status=2).err


def test_resting_prices_keep_the_edge_and_do_not_cross(cli, load):
    load(
        **history(outcome=None, days=40),
        rungs=rungs(),
        quotes=quotes(rungs(), [0.02, 0.1, 0.3, 0.2, 0.05], [0.2, 0.3, 0.5, 0.3, 0.2]),
    )
    for row in cli(*PREDICT).table.iter_rows(named=True):
        cents = [each / 100 for each in range(1, 100)]
        bids = [each for each in cents if row["probability"] - each > 0.03 and each < row["yes_ask"]]
        offers = [each for each in cents if each - row["probability"] > 0.03 and each > row["yes_bid"]]
        assert (row["bid_up_to"], row["offer_from"]) == (max(bids, default=None), min(offers))
    assert "tends to fill just when it is wrong" in said(cli(*TABLE))
    stale = cli(*PREDICT, "--as-of", "2026-08-17T22:00Z").table
    assert stale["bid_up_to"].count() == stale["offer_from"].count() == 0


def fill(number, towards, count, yes_price, ticker=f"{EVENT}-2"):
    book = {"outcome_side": towards, "book_side": "bid" if towards == "yes" else "ask", "side": towards}
    when = {"created_time": f"2026-08-17T1{number}:00:00Z", "fill_id": f"f{number}", "trade_id": f"f{number}"}
    return (
        {"ticker": ticker, "count_fp": f"{count:.2f}", "yes_price_dollars": f"{yes_price:.4f}", "action": "sell"}
        | book
        | when
    )


class TestPositions:
    OWN = f"ticker,side,contracts,price\n{EVENT}-2,yes,100,0.30\n{EVENT}-3,no,10,0.80\n"

    def table(self, cli, path, as_of=READ):
        return cli("positions", path, "--offline", "--as-of", as_of, "--format", "csv").table

    def test_open_holdings(self, cli, eve, held):
        chances, table = cli(*PREDICT).table["probability"], self.table(cli, held(self.OWN))
        assert table["cost", "bid", "advice"].rows() == [(30, 0.42, "hold"), (8, 0.73, "hold")]
        assert table["probability"].to_list() == approx([chances[2], 1 - chances[3]])
        assert table["open_profit"].to_list() == approx([42 - 1.7052 - 30, 7.3 - 0.138 - 8])
        shown = said(cli("positions", held(self.OWN), "--offline", "--as-of", READ))
        assert re.search(r"Total \$38.00 \+\$9.46", shown)
        assert re.findall(r"% ([-+]\$[\d.]+)", shown) == ["-$28.00", "-$28.00", "+$72.00", "-$38.00", "-$28.00"]

    def test_a_sale_is_advised_only_where_an_order_would_be(self, cli, load, eve, held):
        load(quotes=quotes(rungs(), [0.30, 0.10, 0.30, 0.20, 0.08], time="2026-08-17T19:50Z"))
        path = held(f"ticker,contracts\n{EVENT}-0,5\n")
        assert self.table(cli, path)["advice", "cost"].row(0) == ("sell", None)
        assert self.table(cli, path, "2026-08-17T23:00Z")["advice"].item() == "hold"

    def test_settled_holdings_and_no_result_from_after_the_read(self, cli, load, held):
        load(**history(days=40), rungs=rungs(results=winner(2)), quotes=quotes(rungs()))
        assert self.table(cli, held(self.OWN), DAY + timedelta(days=3))["settled_profit"].to_list() == [70, 2]
        closed = self.table(cli, held(self.OWN), f"{DAY + timedelta(days=1)}T09:00Z")
        assert (closed["settled_profit"].count(), closed["bid"].count(), closed["probability"].count()) == (0, 0, 2)

    def test_kalshis_positions_and_fills_agree(self, cli, eve, held):
        listed = [(2, "15.00", "6.900000"), (3, "-6.00", "4.500000"), (4, "0.00", "0")]
        rows = [
            {"ticker": f"{EVENT}-{n}", "position_fp": count, "market_exposure_dollars": cost}
            for n, count, cost in listed
        ]
        positions = self.table(cli, held({"cursor": "", "event_positions": [], "market_positions": rows}, "a.json"))
        assert positions["side", "contracts", "cost"].rows() == [("yes", 15, 6.9), ("no", 6, 4.5)]
        fills = [fill(1, "yes", 10, 0.40), fill(2, "yes", 10, 0.52), fill(3, "no", 5, 0.9)]
        fills += [fill(4, "yes", 4, 0.1, f"{EVENT}-3"), fill(5, "no", 10, 0.25, f"{EVENT}-3")]
        pages = [{"cursor": "next", "fills": fills[:1:-1]}, {"cursor": "", "fills": fills[2::-1]}]
        assert self.table(cli, held(pages, "b.json")).equals(positions)

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (f"ticker,action,side,count,yes_price\n{EVENT}-2,sell,no,150,50\n", "a sale needs outcome_side"),
            (f"type,Amount_In_Dollars,Market_Ticker,Direction\nTrade,5,{EVENT}-2,No\n", "Kalshi's activity"),
            (f"Ticker,Direction,Contracts,Realized_Profit\n{EVENT}-2,No,5,$1\n", "closed lots"),
            ({"cursor": "more", "fills": [fill(1, "yes", 10, 0.4)]}, "more pages follow"),
        ],
    )
    def test_a_file_that_cannot_say_what_is_held(self, cli, held, content, cause):
        path = held(content, "held.csv" if isinstance(content, str) else "held.json")
        assert cause in cli("positions", path, "--offline", status=2).err

    def test_another_market_is_named(self, cli, eve, held):
        result = cli("positions", held("ticker,contracts\nKXFED-26SEP-T4,5\n"), "--offline", status=3)
        assert "no forecast for KXFED-26SEP-T4" in result.err

    def test_nothing_held(self, cli, held):
        assert (
            "Nothing is held"
            in cli("positions", held({"cursor": "", "market_positions": []}, "a.json"), "--offline").out
        )


class TestWatch:
    ONCE = ("watch", "--once", "--offline")

    def test_each_event_is_printed_once(self, cli, load, eve, held):
        load(
            readings=readings({"17:51": 78, "18:51": 81.5}),
            quotes=quotes(rungs(), [0, 0, 0, 0.7, 0.28], time=AFTERNOON),
        )
        watch = (*self.ONCE, "--positions", held(f"ticker,contracts,price\n{EVENT}-2,20,0.4\n"), "--as-of")
        assert cli(*watch, READ).out == ""
        told = cli(*watch, AFTERNOON).out
        assert "High so far 82° at 2:51 pm. 80° or below is out." in told
        assert "your 20 YES on 79° to 80° now have a chance of" in told
        assert re.search(r"has gone from \d+% to \d+%", told)
        again = cli(*watch, f"{DAY}T19:30Z")
        assert again.out + again.err == ""
        assert cli(*watch, READ).out == ""

    def test_an_alert_is_sent_until_it_is_taken(self, cli, load, eve, clock, tmp_path):
        load(quotes=quotes(rungs(), [0.30, 0.10, 0.30, 0.20, 0.08], time="2026-08-17T19:50Z"))
        assert "buy NO" in cli(*self.ONCE, "--as-of", READ).out  # a look at the past takes nothing from a live one
        clock.move_to(READ)
        inbox = tmp_path / "later" / "inbox; echo"
        program = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"
        watch = (*self.ONCE, "--alert", f'"{sys.executable}" -c "{program}" "{inbox}"')
        first = cli(*watch, status=3)
        assert "buy NO" in first.out
        assert "will be sent again" in first.err
        inbox.parent.mkdir()
        assert cli(*watch).out + cli(*watch).out == ""
        events = [json.loads(line) for line in inbox.read_text().splitlines()]
        assert len({each["id"] for each in events}) == len(events) == len(first.out.splitlines())
        assert (events[0]["kind"], events[0]["ticker"], events[0]["side"]) == ("order", f"{EVENT}-0", "no")

    @pytest.mark.parametrize(
        ("options", "cause"),
        [
            (("--as-of", READ, "--alert", "cat"), "--alert is for live looks"),
            (("--every", "5s"), "from 1m to 24h"),
            (("--alert", "no-such-program"), "no such command"),
            (("--offline", "--alert", "http://127.0.0.1:1/hook"), "cannot call a webhook"),
            (("questions", "--once"), "no ladders to watch"),
        ],
    )
    def test_bad_usage(self, cli, options, cause):
        assert cause in cli("watch", *options, status=2).err

    def test_two_days_with_an_outage(self, cli, mock, clock, few_stations, short_history, monkeypatch, tmp_path):
        """The laptop sleeps for six hours between looks. IEM and the webhook are down for the fourth and fifth."""
        received, pages, compared = [], [], []
        mock.routes["hook"] = lambda path, event: received.append(event) or "taken"

        def sleep(seconds):
            pages.append((tmp_path / "board.html").read_text())
            if received[-1]["kind"] == "order" and len(pages) not in (4, 5) and received[-1] not in compared:
                compared.append(last := received[-1])
                table = ladder.predict(subject=last["ticker"], as_of=last["as_of"], offline=True)
                assert table.filter(ticker=last["ticker"])["probability"].item() == approx(
                    last["probability"], abs=1e-9
                )
            if len(pages) == 9:
                raise KeyboardInterrupt
            mock.faults.clear()
            if len(pages) in (3, 4):
                mock.fail("^/hook|^/iem/api", 503)
            clock.shift(timedelta(hours=6))

        monkeypatch.setattr("ladder.cli.watch.time", SimpleNamespace(sleep=sleep))
        result = cli("watch", "--alert", f"{mock.url}/hook/secret", "--out", tmp_path / "board.html", status=130)
        assert [each["text"] for each in received] == result.out.splitlines()
        assert len({each["id"] for each in received}) == len(received)
        assert {each["kind"] for each in received} >= {"order", "extreme", "failure"}
        assert sum("UTC: mos:" in each["text"] for each in received) == 1
        assert "secret" not in result.err
        assert compared
        assert all('http-equiv="refresh"' in page and "<polyline" in page for page in pages)
