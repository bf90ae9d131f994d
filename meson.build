project(
  'hackhouse',
  'c',
  version: '0.1.0',
  meson_version: '>=0.63',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHACKHOUSE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wformat=2',
    '-Wno-format-nonliteral',
    '-Wno-format-truncation',
    '-Wno-missing-field-initializers',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wvla',
    '-fstack-protector-strong',
    '-fstack-clash-protection',
    '-fcf-protection',
  ),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif
add_project_link_arguments(
  cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now', '-Wl,-z,noexecstack'),
  language: 'c',
)

if not cc.has_header('sys/queue.h')
  error('sys/queue.h is missing; with musl it comes in a package such as bsd-compat-headers')
endif

libraries = [
  dependency('libevent', version: '>=2.1'),
  dependency('openssl', version: '>=3.0'),
  dependency('libsodium'),
  dependency('libcurl').partial_dependency(compile_args: true), # see src/net/libcurl_loader.h
  cc.find_library('dl', required: false),
  dependency('libutf8proc'),
  dependency('jansson'),
  dependency('libarchive'),
  dependency('libqrencode'),
  cc.find_library('m', required: false),
  cc.find_library('util', required: false),
]

# embed.process(FILE) compiles a file in; see scripts/embed.py for the names it gets.
python = find_program('python3')
embed = generator(
  python,
  arguments: [meson.project_source_root() / 'scripts/embed.py', '@INPUT@', '@OUTPUT@'],
  output: '@PLAINNAME@.c',
)

subdir('src')

hackhouse = executable('hackhouse', 'src/cli/main.c', dependencies: core, install: true)

subdir('deploy')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  foreach name, test_sources : unit_tests
    program = executable(
      name + '_test',
      test_sources,
      dependencies: [core, cmocka],
      build_by_default: false,
    )
    test(name, program, workdir: meson.project_source_root(), timeout: 300)
  endforeach
endif

# Without libFuzzer a target is a test that replays its corpus, tests/corpus/NAME.
foreach name, target_sources : fuzz_targets
  if get_option('fuzz')
    executable(name + '_fuzz', target_sources, dependencies: core, link_args: '-fsanitize=fuzzer')
  elif cmocka.found()
    program = executable(
      name + '_fuzz',
      [target_sources, 'tests/replay_corpus.c'],
      dependencies: core,
      build_by_default: false,
    )
    test(name + '_corpus', program, args: meson.project_source_root() / 'tests/corpus' / name)
  endif
endforeach

foreach name, tool_sources : tools
  executable(name + '_tool', tool_sources, dependencies: core, build_by_default: get_option('tests').enabled())
endforeach

foreach name, benchmark : benchmarks
  peers = []
  foreach peer : benchmark['peers']
    peers += dependency(peer, required: false, disabler: true)
  endforeach
  executable(name + '_bench', benchmark['sources'], dependencies: [core, peers], build_by_default: false)
endforeach
