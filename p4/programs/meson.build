install_data('../sluice.p4', install_dir: get_option('datadir') / 'sluice/p4')
