"""`ladder reproduce`"""

from ladder.cli.ending import finish


def reproduce() -> None:
    """Fetch and score the published study's two tables. It takes hours, and uses Open-Meteo's non-commercial tier."""
    from ladder.pipelines.reproduce import COST, price_table, weather_table
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.reproduction import price_grid, weather_grid
    from ladder.report.terminal import say, show

    say(COST)
    with open_workspace() as workspace:
        weather = weather_table(workspace)
        show(weather_grid(weather.table))
        prices = price_table(workspace)
        show(price_grid(prices.table))
    finish(weather.problems + prices.problems)
