sources += files('bulk_cipher.c', 'card.c', 'door.c', 'history.c', 'invite.c', 'kept.c', 'sealing.c', 'link.c', 'post.c', 'relay_message.c', 'sealed.c')
unit_tests += {'sealed': files('sealed_test.c')}
fuzz_targets += {'sealed': files('sealed_fuzz.c')}
