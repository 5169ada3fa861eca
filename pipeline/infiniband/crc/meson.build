infiniband_crc_sources = files('carryless.c', 'crc.c', 'portable.c', 'wide.c')
