p4_model_sources += files()
p4_sources += files()
