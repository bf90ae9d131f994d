sources += files(
  'arguments.c', 'chat_tools.c', 'journal.c', 'mcp.c', 'room_tools.c', 'rpc.c', 'task_tools.c',
)
unit_tests += {'journal': files('journal_test.c')}
fuzz_targets += {'rpc': files('rpc_fuzz.c')}
