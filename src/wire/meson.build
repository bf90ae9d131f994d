sources += files('frame.c', 'id.c', 'person.c', 'shell_frames.c')
unit_tests += {'shell_frames': files('shell_frames_test.c')}

subdir('sealed')
subdir('classic')
