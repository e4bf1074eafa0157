# The stations that settle Kalshi's daily temperature ladders.
# A stations.yaml in LADDER_HOME adds to this file or overrides its fields. `KNYC: off` drops a station.
# A station needs latitude, longitude, timezone and unit (F or C).
# Positions are airport reference points, not the sensors.
KNYC:
  name: New York (Central Park)
  latitude: 40.779
  longitude: -73.969
  timezone: America/New_York
  unit: F
  climate_report: CLINYC
KMDW:
  name: Chicago (Midway)
  latitude: 41.786
  longitude: -87.753
  timezone: America/Chicago
  unit: F
  climate_report: CLIMDW
KMIA:
  name: Miami
  latitude: 25.795
  longitude: -80.290
  timezone: America/New_York
  unit: F
  climate_report: CLIMIA
KAUS:
  name: Austin (Bergstrom)
  latitude: 30.195
  longitude: -97.670
  timezone: America/Chicago
  unit: F
  climate_report: CLIAUS
KLAX:
  name: Los Angeles (LAX)
  latitude: 33.942
  longitude: -118.408
  timezone: America/Los_Angeles
  unit: F
  climate_report: CLILAX
KDEN:
  name: Denver
  latitude: 39.862
  longitude: -104.673
  timezone: America/Denver
  unit: F
  climate_report: CLIDEN
KPHL:
  name: Philadelphia
  latitude: 39.872
  longitude: -75.241
  timezone: America/New_York
  unit: F
  climate_report: CLIPHL
KATL:
  name: Atlanta
  latitude: 33.637
  longitude: -84.428
  timezone: America/New_York
  unit: F
  climate_report: CLIATL
KBOS:
  name: Boston
  latitude: 42.363
  longitude: -71.006
  timezone: America/New_York
  unit: F
  climate_report: CLIBOS
KDFW:
  name: Dallas (DFW)
  latitude: 32.897
  longitude: -97.038
  timezone: America/Chicago
  unit: F
  climate_report: CLIDFW
KDCA:
  name: Washington (National)
  latitude: 38.851
  longitude: -77.038
  timezone: America/New_York
  unit: F
  climate_report: CLIDCA
KHOU:
  name: Houston (Hobby)
  latitude: 29.646
  longitude: -95.277
  timezone: America/Chicago
  unit: F
  climate_report: CLIHOU
KLAS:
  name: Las Vegas
  latitude: 36.080
  longitude: -115.152
  timezone: America/Los_Angeles
  unit: F
  climate_report: CLILAS
KMSP:
  name: Minneapolis
  latitude: 44.882
  longitude: -93.222
  timezone: America/Chicago
  unit: F
  climate_report: CLIMSP
KMSY:
  name: New Orleans
  latitude: 29.993
  longitude: -90.259
  timezone: America/Chicago
  unit: F
  climate_report: CLIMSY
KOKC:
  name: Oklahoma City
  latitude: 35.393
  longitude: -97.601
  timezone: America/Chicago
  unit: F
  climate_report: CLIOKC
KPHX:
  name: Phoenix
  latitude: 33.434
  longitude: -112.012
  timezone: America/Phoenix
  unit: F
  climate_report: CLIPHX
KSAT:
  name: San Antonio
  latitude: 29.534
  longitude: -98.469
  timezone: America/Chicago
  unit: F
  climate_report: CLISAT
KSEA:
  name: Seattle
  latitude: 47.450
  longitude: -122.312
  timezone: America/Los_Angeles
  unit: F
  climate_report: CLISEA
KSFO:
  name: San Francisco
  latitude: 37.619
  longitude: -122.375
  timezone: America/Los_Angeles
  unit: F
  climate_report: CLISFO
KSAN:
  name: San Diego
  latitude: 32.734
  longitude: -117.190
  timezone: America/Los_Angeles
  unit: F
  climate_report: CLISAN
KEWR:
  name: Newark
  latitude: 40.692
  longitude: -74.169
  timezone: America/New_York
  unit: F
  climate_report: CLIEWR
KTTN:
  name: Trenton
  latitude: 40.277
  longitude: -74.813
  timezone: America/New_York
  unit: F
  climate_report: CLITTN
KSDF:
  name: Louisville
  latitude: 38.174
  longitude: -85.736
  timezone: America/Kentucky/Louisville
  unit: F
  climate_report: CLISDF
