sources += files(
  'alloc.c', 'buf.c', 'clock.c', 'err.c', 'file.c', 'file_home.c', 'reader.c', 'room_name.c',
  'stdio_lines.c', 'text.c',
)
sources += files('old_glibc.c')
unit_tests += {'text': files('text_test.c')}

subdir('config')
subdir('process')
subdir('web')
