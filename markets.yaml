# Kalshi's series and fees. A markets.yaml in LADDER_HOME adds to this file or overrides its fields.

fees:
  taker_rate: "0.07"   # the fee is taker_rate x multiplier x contracts x price x (1 - price)
  rounding: "0.0001"   # per order, upward. Customers of a broker pay to the cent: "0.01"
  maker_shares: {high: 0, low: 0, close: 0.25}   # of the taker's fee. Some series charge makers, so prices are taken to

# Each series is also known without its KX prefix, which tickers lacked before late 2024.
temperature:
  KNYC: {high: KXHIGHNY, low: KXLOWTNYC}
  KMDW: {high: KXHIGHCHI, low: KXLOWTCHI}
  KMIA: {high: KXHIGHMIA, low: KXLOWTMIA}
  KAUS: {high: KXHIGHAUS, low: KXLOWTAUS}
  KLAX: {high: KXHIGHLAX, low: KXLOWTLAX}
  KDEN: {high: KXHIGHDEN, low: KXLOWTDEN}
  KPHL: {high: KXHIGHPHIL, low: KXLOWTPHIL}
  KATL: {high: KXHIGHTATL, low: KXLOWTATL}
  KBOS: {high: KXHIGHTBOS, low: KXLOWTBOS}
  KDFW: {high: KXHIGHTDAL, low: KXLOWTDAL}
  KDCA: {high: KXHIGHTDC, low: KXLOWTDC}
  KHOU: {high: KXHIGHTHOU, low: KXLOWTHOU}
  KLAS: {high: KXHIGHTLV, low: KXLOWTLV}
  KMSP: {high: KXHIGHTMIN, low: KXLOWTMIN}
  KMSY: {high: KXHIGHTNOLA, low: KXLOWTNOLA}
  KOKC: {high: KXHIGHTOKC, low: KXLOWTOKC}
  KPHX: {high: KXHIGHTPHX, low: KXLOWTPHX}
  KSAT: {high: KXHIGHTSATX, low: KXLOWTSATX}
  KSEA: {high: KXHIGHTSEA, low: KXLOWTSEA}
  KSFO: {high: KXHIGHTSFO, low: KXLOWTSFO}
  KSAN: {high: KXHIGHTSAN, low: KXLOWTSAN}
  KEWR: {high: KXHIGHTEWR, low: KXLOWTEWR}
  KTTN: {high: KXHIGHTTTN, low: KXLOWTTTN}
  KSDF: {high: KXHIGHTSDF, low: KXLOWTSDF}

# Times are on the clock of `timezone`, by default America/New_York. `symbol` is Yahoo's, or that of your own bars.
# `close` is the daily close, and `hourly` gives the other hours at which ladders close. Setting `close` alone pins it.
# `future` is the symbol whose return moves an index while that is shut.
# `calendar` is a market of the holidays package. `days` is by default [mon, tue, wed, thu, fri].
# `basis` is what is first assumed of log(settlement value / bar close): its mean, the SD of its slow drift, and the
# SD of one close's noise. Those of Brent, copper, gas and the coins are guesses, until settlements correct them.
underlyings:
  spx:
    {name: S&P 500, series: [KXINX, KXINXU], symbol: ^GSPC, future: ES=F, close: "16:00",
     hourly: {first: "10:00", last: "16:00"}, calendar: NYSE, half_day_close: "13:00",
     basis: {noise: 0.0002}, former_fee: {multiplier: 0.5, until: "2026-07-03T17:00:00Z"}}
  ndx:
    {name: Nasdaq-100, series: [KXNASDAQ100, KXNASDAQ100U], symbol: ^NDX, future: NQ=F, close: "16:00",
     hourly: {first: "10:00", last: "16:00"}, calendar: NYSE, half_day_close: "13:00",
     basis: {noise: 0.0002}, former_fee: {multiplier: 0.5, until: "2026-07-03T17:00:00Z"}}
  eurusd:
    {name: EUR/USD, series: [KXEURUSD], symbol: EURUSD=X, close: "10:00",
     basis: {mean: -0.0003, drift: 0.0002, noise: 0.0001}}
  usdjpy:
    {name: USD/JPY, series: [KXUSDJPY], symbol: JPY=X, close: "10:00", basis: {drift: 0.0001, noise: 0.0001}}
  # A series that ends in W is Friday's. Brent's has not been seen.
  wti:
    {name: WTI crude, series: [KXWTI, KXWTIW], symbol: CL=F, close: "14:30", calendar: NYSE,
     basis: {drift: 0.008, noise: 0.003}}
  brent:
    {name: Brent crude, series: [KXBRENTD], symbol: BZ=F, close: "17:00", calendar: NYSE, days: [mon, tue, wed, thu],
     basis: {drift: 0.012, noise: 0.002}}
  gold:
    {name: Gold, series: [KXGOLDD, KXGOLDW], symbol: GC=F, close: "17:00", calendar: NYSE,
     basis: {mean: -0.0047, drift: 0.0045, noise: 0.0005}}
  silver:
    {name: Silver, series: [KXSILVERD, KXSILVERW], symbol: SI=F, close: "17:00", calendar: NYSE,
     basis: {mean: -0.0049, drift: 0.007, noise: 0.001}}
  copper:
    {name: Copper, series: [KXCOPPERD, KXCOPPERW], symbol: HG=F, close: "17:00", calendar: NYSE,
     basis: {drift: 0.008, noise: 0.001}}
  natgas:
    {name: Natural gas, series: [KXNATGASD, KXNATGASW], symbol: NG=F, close: "17:00", calendar: NYSE,
     basis: {drift: 0.03, noise: 0.003}}
  btc:
    {name: Bitcoin, series: [KXBTC, KXBTCD], symbol: BTC-USD, close: "17:00", hourly: {first: "00:00", last: "23:00"},
     days: [mon, tue, wed, thu, fri, sat, sun], basis: {drift: 0.0003, noise: 0.0003}}
  eth:
    {name: Ether, series: [KXETH, KXETHD], symbol: ETH-USD, close: "17:00", hourly: {first: "00:00", last: "23:00"},
     days: [mon, tue, wed, thu, fri, sat, sun], basis: {drift: 0.0003, noise: 0.0003}}

# The names that some series had in 2023 and 2024.
old_names:
  {INXD: KXINX, INXDU: KXINXU, INXI: KXINXU,
   NASDAQ100D: KXNASDAQ100, NASDAQ100DU: KXNASDAQ100U, NASDAQ100I: KXNASDAQ100U}
