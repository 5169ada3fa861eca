p4_model_sources += files('bundle.c')
