sources += files(
  'capture.c', 'task_queue.c', 'goose.c', 'runner_keys.c', 'runner_machine.c', 'step.c', 'task.c',
)
unit_tests += {'capture': files('capture_test.c')}
