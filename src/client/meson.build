sources += files(
  'client.c',
  'commands.c',
  'connection.c',
  'describe.c',
  'features.c',
  'room_commands.c',
  'shell_commands.c',
  'work_list.c',
)

subdir('ai')
subdir('files')
subdir('invite')
subdir('look')
subdir('machine')
subdir('project')
subdir('tunnels')
