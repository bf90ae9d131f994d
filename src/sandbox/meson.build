sources += files('caster.c', 'owner.c', 'viewer.c')
subdir('engine')
subdir('task')
