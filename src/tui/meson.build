sources += files('tui.c')
