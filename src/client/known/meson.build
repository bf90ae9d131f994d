sources += files('known_commands.c', 'known_file.c')
fuzz_targets += {'known_people': files('known_file_fuzz.c')}
