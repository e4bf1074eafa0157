-- The store of format 1, as released. Never change this file.
PRAGMA journal_mode = WAL;
CREATE TABLE forecasts (quantity TEXT, station TEXT, model TEXT, feed TEXT, date INTEGER, available_at INTEGER, value REAL, spread REAL, run_time INTEGER, note TEXT, PRIMARY KEY (quantity, station, model, feed, date, available_at)) WITHOUT ROWID;
CREATE TABLE observations (quantity TEXT, station TEXT, source TEXT, date INTEGER, available_at INTEGER, value REAL, PRIMARY KEY (quantity, station, source, date, available_at)) WITHOUT ROWID;
CREATE TABLE readings (station TEXT, time INTEGER, available_at INTEGER, value REAL, raw TEXT, PRIMARY KEY (station, time, available_at)) WITHOUT ROWID;
CREATE TABLE rungs (series TEXT, date INTEGER, ticker TEXT, available_at INTEGER, event_ticker TEXT, strike_type TEXT, floor_strike REAL, cap_strike REAL, open_time INTEGER, close_time INTEGER, settles_on TEXT, PRIMARY KEY (series, date, ticker, available_at)) WITHOUT ROWID;
CREATE TABLE results (series TEXT, date INTEGER, ticker TEXT, available_at INTEGER, result TEXT, expiration_value REAL, PRIMARY KEY (series, date, ticker, available_at)) WITHOUT ROWID;
CREATE TABLE quotes (ticker TEXT, time INTEGER, available_at INTEGER, yes_bid REAL, yes_ask REAL, yes_bid_size REAL, yes_ask_size REAL, PRIMARY KEY (ticker, time, available_at)) WITHOUT ROWID;
CREATE TABLE bars (symbol TEXT, end_time INTEGER, available_at INTEGER, open REAL, high REAL, low REAL, close REAL, PRIMARY KEY (symbol, end_time, available_at)) WITHOUT ROWID;
CREATE TABLE questions (source TEXT, due_date INTEGER, id TEXT, available_at INTEGER, question TEXT, background TEXT, resolution_criteria TEXT, url TEXT, freeze_time INTEGER, market_probability REAL, PRIMARY KEY (source, due_date, id, available_at)) WITHOUT ROWID;
CREATE TABLE answers (source TEXT, id TEXT, available_at INTEGER, outcome REAL, PRIMARY KEY (source, id, available_at)) WITHOUT ROWID;
CREATE TABLE documents (origin TEXT, published_at INTEGER, id TEXT, available_at INTEGER, title TEXT, text TEXT, url TEXT, PRIMARY KEY (origin, published_at, id, available_at)) WITHOUT ROWID;
CREATE TABLE fees (series TEXT, since INTEGER, available_at INTEGER, multiplier REAL, PRIMARY KEY (series, since, available_at)) WITHOUT ROWID;
CREATE TABLE fetches (source TEXT, since INTEGER, item TEXT, until INTEGER, available_at INTEGER, PRIMARY KEY (source, since, item, until, available_at)) WITHOUT ROWID;
CREATE TABLE predictions (quantity TEXT, subject TEXT, entry TEXT, date INTEGER, available_at INTEGER, forecast TEXT, PRIMARY KEY (quantity, subject, entry, date, available_at)) WITHOUT ROWID;
CREATE TABLE flags (name TEXT, available_at INTEGER, value TEXT, PRIMARY KEY (name, available_at)) WITHOUT ROWID;
CREATE TABLE stamps (name, month, stamp, PRIMARY KEY (name, month));
PRAGMA user_version = 1;
