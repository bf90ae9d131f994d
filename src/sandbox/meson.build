sources += files()
subdir('engine')
subdir('task')
