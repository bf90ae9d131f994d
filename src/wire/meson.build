sources += files('ask.c', 'door_frames.c', 'frame.c', 'id.c', 'person.c', 'shell_frames.c', 'transfer_frames.c')
unit_tests += {'transfer_frames': files('transfer_frames_test.c')}
unit_tests += {'shell_frames': files('shell_frames_test.c')}

subdir('sealed')
subdir('classic')
