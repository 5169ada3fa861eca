foreach folder : ['spec', 'engine', 'tables', 'stage']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
