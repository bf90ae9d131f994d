sources += files(
  'capture.c', 'task_queue.c', 'gateway.c', 'goose.c', 'program.c',
  'runner_keys.c', 'runner_machine.c', 'step.c', 'task.c',
)
unit_tests += {'capture': files('capture_test.c')}
