sources += files('card.c', 'door.c', 'invite.c', 'kept.c', 'keys.c', 'link.c', 'post.c', 'relay_message.c', 'sealed.c')
