sources += files('web.c')

web_folder = meson.project_source_root() / 'web'
web_lock = files(web_folder / 'package-lock.json')
web_fault = '-Dweb=disabled'
if get_option('web').allowed()
  packages = run_command(
    python,
    files(meson.project_source_root() / 'scripts/web_packages.py'),
    get_option('wrap_mode') == 'nodownload' ? ['--offline'] : [],
    check: false,
  )
  web_fault = packages.returncode() == 0 ? '' : packages.stderr().strip()
  # Makes meson configure again, and so fetch again, when the lock file changes.
  configure_file(input: web_lock, output: 'package-lock.json', copy: true)
endif

if web_fault == ''
  sources += custom_target(
    input: [web_folder / 'build.mjs', web_folder / 'licenses.mjs', web_lock],
    output: 'web_assets.c',
    depfile: 'web_assets.d',
    command: [find_program('node'), '@INPUT0@', '@OUTPUT@', '@DEPFILE@'],
  )
elif get_option('web').enabled()
  error('cannot build the browser page: ' + web_fault)
else
  sources += files('no_assets.c')
endif
summary('browser page', web_fault == '' ? 'yes' : 'no: ' + web_fault)
