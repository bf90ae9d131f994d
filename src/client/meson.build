sources += files(
  'client.c',
  'commands.c',
  'connection.c',
  'describe.c',
  'features.c',
  'operands.c',
  'room_commands.c',
  'shell_commands.c',
  'shell_grants.c',
  'shell_requests.c',
  'shells.c',
  'work_list.c',
)

subdir('agent')
subdir('transfer')
subdir('invite')
subdir('known')
subdir('look')
subdir('pins')
subdir('sandbox')
subdir('sshkey')
subdir('project')
subdir('route')
subdir('tunnel')
