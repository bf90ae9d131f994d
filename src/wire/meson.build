sources += files('frame.c', 'id.c', 'person.c', 'shell_frames.c')

subdir('sealed')
subdir('classic')
