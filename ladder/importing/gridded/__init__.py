"""A researcher's GRIB and NetCDF files, reduced to each station's trace, highs and lows."""
