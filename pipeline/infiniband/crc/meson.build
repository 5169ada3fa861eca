infiniband_crc_sources = []
