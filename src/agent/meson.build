sources += files()

subdir('gate')
