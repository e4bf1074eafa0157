from ladder.cli.app import run

run()
