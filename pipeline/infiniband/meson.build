subdir('crc')

pipeline_sources += infiniband_crc_sources
pipeline_sources += files(
  'credit.c',
)
