sources += files('copy.c', 'copy_in.c', 'copy_out.c', 'copy_service.c', 'transfer_commands.c')
sources += embed.process(files('get.sh', 'put.sh'))
