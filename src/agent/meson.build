sources += files('errand.c', 'keystrokes.c', 'readable.c', 'request.c', 'tools.c')

subdir('gate')
