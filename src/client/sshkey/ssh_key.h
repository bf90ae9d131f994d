/* ssh_key.h: OpenSSH's public keys and signatures, read only as far as to tell whose they are.
 * ssh-keygen does all the checking (keygen.h). */
#pragma once
#include "base/buf.h"

#define SSH_KEY_MAX 4096 /* RSA of 16,384 bits takes half of it */
#define KEY_TAG_SIZE 4

/* What a hardware key says of its user. */
enum {
    KEY_TOUCHED = 0x01,
    KEY_VERIFIED = 0x04
};

/* "SHA256:…", as `ssh-keygen -l` prints it. Empty for no key. */
struct key_name {
    char text[52];
};

/* Of a key in its wire form, "ssh-ed25519" say. NULL unless it is whole, and of a kind that sshd
 * takes by default. A certificate is not. */
const char *ssh_key_type(struct span key);
bool ssh_key_is_hardware(struct span key);
struct key_name ssh_key_name(struct span key);
/* "TYPE BASE64", for the caller to free. The key must have a type. */
char *ssh_key_line(struct span key);
/* By which a guest finds its own key among those that a host wants. It differs on each link. */
void ssh_key_tag(const struct key_name *name, struct span binding, uint8_t out[KEY_TAG_SIZE]);

/* Appends the bytes. White space is skipped. */
bool ssh_decode(struct span base64, struct buf *out);
/* Appends what stands between -----BEGIN label----- and its end. */
bool ssh_unwrap(const char *text, const char *label, struct buf *out);

struct ssh_signature {
    struct span key;
    unsigned flags; /* all of them, unless the key is hardware */
};

/* It borrows from the bytes. */
bool ssh_signature_parse(struct span bytes, struct ssh_signature *out);
