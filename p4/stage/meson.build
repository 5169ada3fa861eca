p4_model_sources += files('bundle.c', 'content.c')
p4_sources += files('instance.c', 'runner.c', 'stage.c')
