sources += files(
  'access.c', 'admission.c', 'agent.c', 'assignment.c', 'ledger.c', 'prompt.c', 'questions.c',
  'request.c', 'tools.c', 'voice.c',
)

subdir('harness')
subdir('memory')
