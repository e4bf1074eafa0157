# The outside services. A services.yaml in LADDER_HOME overrides any field.
# urls: base addresses, tried in turn. per_second: the most requests. parallel: the most at once.
# jobs: the most runs or spans that are under way at once.
ecmwf:
  urls:
    - https://storage.googleapis.com/ecmwf-open-data
    - https://data.ecmwf.int/forecasts
    - https://ecmwf-forecasts.s3.eu-central-1.amazonaws.com
  parallel: 12
gfs:
  urls: [https://noaa-gfs-bdp-pds.s3.amazonaws.com, https://storage.googleapis.com/global-forecast-system]
  parallel: 12
hrrr:
  urls: [https://noaa-hrrr-bdp-pds.s3.amazonaws.com, https://storage.googleapis.com/high-resolution-rapid-refresh]
  parallel: 12
open-data:
  urls: [https://openmeteo.s3.amazonaws.com]
  parallel: 32
  jobs: 32
nws:
  urls: [https://api.weather.gov]
  per_second: 4
  parallel: 2
dwd:
  urls: [https://opendata.dwd.de/weather/nwp/v1]
  parallel: 4
nbm:
  urls: [https://noaa-nbm-grib2-pds.s3.amazonaws.com]
iem:
  urls: [https://mesonet.agron.iastate.edu]
  per_second: 0.9  # a request to its archive counts as nearly five
  timeout: 90
aviationweather:
  urls: [https://aviationweather.gov]
  per_second: 1.5
  timeout: 10
acis:
  urls: [https://data.rcc-acis.org]
  per_second: 2
kalshi:
  urls: [https://external-api.kalshi.com/trade-api/v2, https://api.elections.kalshi.com/trade-api/v2]
  per_second: 4
  parallel: 4
open-meteo:
  urls: [https://api.open-meteo.com]
  per_second: 1.3  # each location counts as a request; the free tier allows 5,000 an hour
open-meteo-single:
  urls: [https://single-runs-api.open-meteo.com]
  per_second: 1.3
open-meteo-previous:
  urls: [https://previous-runs-api.open-meteo.com]
  per_second: 1.3
yahoo:
  urls: [https://query2.finance.yahoo.com, https://query1.finance.yahoo.com]
  per_second: 2
llm:  # OPENAI_BASE_URL takes its place
  urls: [https://api.openai.com/v1]
  timeout: 300
  request: {}  # more fields for every request, such as {reasoning_effort: none}
