# The model links no DPDK library, so that programs which only check or show P4 start at once.
p4_model_sources = []
p4_sources = []
