project('heat', 'c', 'fortran', default_options: ['buildtype=release'])
python = import('python').find_installation(pure: false)
numpy = run_command(python, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip()
f2py = run_command(python, '-c', 'import numpy.f2py; print(numpy.f2py.get_include())', check: true).stdout().strip()

binding = custom_target(
  input: 'heat.f90',
  output: 'heatmodule.c',
  command: [python, '-m', 'numpy.f2py', '@INPUT@', '-m', 'heat', '--lower', '--build-dir', '@OUTDIR@'],
)
runtime = custom_target(output: 'fortranobject.c', command: ['cp', f2py / 'fortranobject.c', '@OUTPUT@'])
python.extension_module(
  'heat', 'heat.f90', 'constants.f90', binding, runtime, c_args: ['-I' + numpy, '-I' + f2py], install: true,
)
