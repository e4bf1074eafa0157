# Kalshi's series and fees. A markets.yaml in LADDER_HOME adds to this file or overrides its fields.

fees:
  taker_rate: "0.07"   # the fee is taker_rate x multiplier x contracts x price x (1 - price)
  rounding: "0.0001"   # per order, upward. Customers of a broker pay to the cent: "0.01"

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
