/* accounts.h: Unix accounts and sudoers entries inside the sandbox. The files are edited directly,
 * because an image need not have useradd. Failures set errno. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct account {
    char name[64];
    char home[256];
    uid_t uid;
    gid_t gid;
};

/* As root: makes the shell's account, and takes back any sudo that a snapshot holds. */
bool accounts_open(const char *shell, struct account *shell_account);
/* Where there is only one user: names it, and the host, in files that start out missing. */
bool accounts_name_self(const char *shell);

/* Finds the account, or makes it in the group that all members share. */
bool account_ensure(const char *name, const char *shell, struct account *out);
/* The shell's account has sudo while any other has, that does not have it alone. */
bool account_set_sudo(const char *name, bool allowed, bool is_alone);

bool account_become(const struct account *account);
/* Acts with the account's rights until account_resume. NULL does nothing. */
void account_borrow(const struct account *account);
void account_resume(const struct account *account);
