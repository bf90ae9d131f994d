sources += files(
  'access.c', 'admission.c', 'agent.c', 'assignment.c', 'ledger.c', 'program_choice.c', 'prompt.c',
  'questions.c', 'request.c', 'tools.c', 'voice.c',
)

subdir('harness')
subdir('memory')
