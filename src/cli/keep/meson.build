sources += files('keep.c', 'stored_room.c', 'whole_file.c')
fuzz_targets += {'stored_room': files('stored_room_fuzz.c')}
