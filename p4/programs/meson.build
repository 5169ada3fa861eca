# The compiled programs are kept in the tree, so that nothing needs the compiler.
p4_compile = files('compile')
p4_python = find_program('/usr/bin/python3', 'python3')
test('p4_programs_current', p4_python, args: [p4_compile, 'current'])

p4c = find_program('p4c-dpdk', required: false)
if p4c.found()
  p4c_probe = run_command(p4_python, p4_compile, 'probe', '--compiler', p4c.full_path(),
                          check: false)
  if p4c_probe.returncode() == 0
    test('p4_programs_recompile', p4_python,
         args: [p4_compile, 'compare', '--compiler', p4c.full_path()],
         env: {'SLUICE_BUILD': meson.project_build_root()}, timeout: 900)
  else
    warning('The P4 programs will not be recompiled: ' + p4c_probe.stderr().strip())
  endif
endif
