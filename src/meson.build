# Each folder adds to these. A test or a fuzz target is keyed by its name.
sources = []
unit_tests = {}
fuzz_targets = {}
tools = {}  # programs that only the whole-program tests run
benchmarks = {}  # each has 'sources', and 'peers': the libraries it is measured against

foreach folder : [
  'base', 'term', 'wire', 'net', 'room', 'gate', 'model', 'agent', 'sandbox', 'project', 'transfer',
  'tunnel', 'relay', 'route', 'client', 'tui', 'lines', 'mcp', 'cli',
]
  subdir(folder)
endforeach

core = declare_dependency(
  link_with: static_library('hackhouse', sources, dependencies: libraries),
  include_directories: '.',
  dependencies: libraries,
)
