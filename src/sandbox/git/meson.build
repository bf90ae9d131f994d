sources += files('checkpoint.c', 'checkpoint_output.c', 'services.c')
sources += embed.process(files('checkpoint.sh', 'project.sh'))
fuzz_targets += {'checkpoint': files('checkpoint_fuzz.c')}
