sources += files('copy.c', 'copy_in.c', 'copy_out.c', 'copy_service.c', 'file_commands.c')
sources += embed.process(files('get.sh', 'put.sh'))
