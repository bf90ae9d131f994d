sources += files('git.c', 'header.c', 'packer.c', 'unpacker.c')
fuzz_targets += {'project_header': files('header_fuzz.c')}
