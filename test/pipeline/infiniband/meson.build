unit_tests += [
  {
    'name': 'infiniband_crc',
    'sources': files('bitwise_crc.c', 'test_crc.c', 'test_crc_constants.c'),
    'dependencies': pipeline,
  },
]
