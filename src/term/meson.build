sources += files(
  'brush.c', 'canvas.c', 'color.c', 'control.c', 'grid.c', 'history.c', 'key_codes.c',
  'key_encode.c', 'key_names.c', 'keys.c', 'modes.c', 'painter.c', 'parser.c', 'query.c',
  'reflow.c', 'row.c', 'scan.c', 'screen.c', 'sgr.c', 'term.c', 'width.c',
)
