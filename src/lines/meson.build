sources += files('format_json.c', 'format_plain.c', 'lines.c')
