sources += files('frame.c', 'id.c', 'person.c')

subdir('sealed')
subdir('classic')
