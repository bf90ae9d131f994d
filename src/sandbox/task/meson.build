sources += files(
  'capture.c', 'task_queue.c', 'goose.c', 'program.c', 'step.c', 'task.c', 'typist.c',
)
unit_tests += {'capture': files('capture_test.c')}
