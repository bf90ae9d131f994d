# What is installed beside the program.

datadir = get_option('datadir')
install_data('hackhouse-relay.service', install_dir: 'lib/systemd/system')
install_data('hackhouse-ci.sh', rename: 'hackhouse-ci', install_dir: get_option('bindir'))
install_data('sysusers.conf', rename: 'hackhouse.conf', install_dir: 'lib/sysusers.d')
install_data(
  'Caddyfile', 'Containerfile', 'haproxy.cfg', 'nginx.conf',
  install_dir: datadir / 'doc/hackhouse/deploy',
)
install_data('../README.md', install_dir: datadir / 'doc/hackhouse')
install_subdir('../docs', install_dir: datadir / 'doc/hackhouse')

if not meson.can_run_host_binaries()
  warning('a cross build without an exe_wrapper has no man page and no completions')
  subdir_done()
endif

tables = custom_target(
  output: 'tables.json',
  command: executable('tables', '../src/cli/tables.c', dependencies: core),
  capture: true,
)
foreach output, made : {
  'hackhouse.1': ['man_page.py', get_option('mandir') / 'man1'],
  'hackhouse': ['completions.py', datadir / 'bash-completion/completions'],
  '_hackhouse': ['completions.py', datadir / 'zsh/vendor-completions'],
  'hackhouse.fish': ['completions.py', datadir / 'fish/vendor_completions.d'],
}
  custom_target(
    input: [tables, '../scripts' / made[0]],
    output: output,
    command: [python, '@INPUT1@', '@INPUT0@', '@OUTPUT@'],
    install: true,
    install_dir: made[1],
  )
endforeach
