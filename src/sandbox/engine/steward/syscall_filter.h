/* syscall_filter.h: closes two parts of the kernel that bubblewrap's namespaces leave open. The
 * keyrings are shared with the owner, since both are one user to the kernel; and a new user
 * namespace gives its maker the capabilities that most kernel exploits need. */
#pragma once
#include <stdbool.h>

/* For this process and all that it starts. False with errno set. */
bool syscall_filter_install(void);
