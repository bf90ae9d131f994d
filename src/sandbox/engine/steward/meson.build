# The steward runs inside images of any distribution, so it is linked statically, with no
# sanitizer, and from the few files of base/ that need only libc.
steward_link_args = ['-s', '-Wl,--gc-sections']
if cc.links('int main(void) { return 0; }', args: '-static', name: 'static libc')
  steward_link_args += '-static'
else
  warning('no static libc (glibc-static): sandbox images will need a libc as new as this one')
endif

steward = executable(
  'steward',
  files(
    'accounts.c', 'conduit.c', 'git_defaults.c', 'keeper.c', 'main.c', 'ports.c', 'procs.c',
    'protocol.c', 'requests.c', 'shell.c', 'syscall_filter.c', '../../../base/alloc.c',
    '../../../base/buf.c', '../../../base/file.c', '../../../base/reader.c',
  ),
  spawn_sources,
  include_directories: '../../..',
  dependencies: dependency('libsodium').partial_dependency(compile_args: true),
  c_args: ['-Dsodium_memzero=explicit_bzero', '-ffunction-sections'] + cc.get_supported_arguments(
    get_option('fuzz') ? ['-fno-sanitize=fuzzer-no-link'] : [],
  ),
  link_args: steward_link_args,
  pie: false,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_pie=false', 'optimization=2'],
)

sources += files('protocol.c')
sources += custom_target(
  input: steward,
  output: 'steward.c',
  command: [python, meson.project_source_root() / 'scripts/embed.py', '@INPUT@', '@OUTPUT@'],
)
