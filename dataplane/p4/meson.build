dataplane_sources += files('change.c')
dataplane_p4_requests = files('requests.c')
