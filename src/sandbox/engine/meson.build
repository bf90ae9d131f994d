subdir('steward')

sources += files(
  'bwrap.c', 'capabilities.c', 'channel.c', 'registration.c', 'container.c', 'engine.c', 'host_files.c',
  'install.c', 'local.c', 'machine.c', 'machine_requests.c', 'multipass.c', 'names.c',
  'provision.c', 'recipe.c', 'settings.c', 'survey.c', 'steward_link.c',
)
sources += embed.process(files('desktop.sh', 'provision.sh'))
unit_tests += {'machine': files('machine_test.c'), 'engine_names': files('names_test.c')}
fuzz_targets += {'channel': files('channel_fuzz.c')}
