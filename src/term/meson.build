sources += files(
  'brush.c', 'canvas.c', 'color.c', 'control.c', 'enclose.c', 'extras.c', 'grid.c', 'history.c',
  'key_codes.c', 'key_encode.c', 'key_modes.c', 'key_names.c', 'keys.c', 'modes.c', 'osc.c',
  'painter.c', 'parser.c', 'query.c', 'readable.c', 'reflow.c', 'row.c', 'scan.c', 'screen.c',
  'sgr.c', 'term.c', 'width.c',
)
unit_tests += {
  'canvas': files('canvas_test.c'),
  'keys': files('keys_test.c'),
  'painter': files('painter_test.c', 'properties.c'),
  'scan': files('scan_test.c'),
  'term': files('term_test.c'),
}
fuzz_targets += {
  'emulator': files('emulator_fuzz.c', 'properties.c'),
  'keys': files('keys_fuzz.c'),
  'paint': files('paint_fuzz.c', 'properties.c'),
}
tools += {'terminal': files('terminal_tool.c')}
benchmarks += {'emulator': {'sources': files('../../bench/emulator.c'), 'peers': ['vterm', 'libtsm']}}
