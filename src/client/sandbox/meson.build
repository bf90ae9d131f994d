sources += files('accounts.c', 'changes.c', 'ending.c', 'installer.c', 'inventory.c', 'sandbox_commands.c')
