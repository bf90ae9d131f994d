sources += files()

subdir('classic')
subdir('page')
