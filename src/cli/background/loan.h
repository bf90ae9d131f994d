/* loan.h: lending the attached terminal to a program such as sudo, which asks on /dev/tty. That
 * terminal belongs to another session, so for the length of the loan this process has a
 * controlling terminal of its own, and bytes are copied between the two. */
#pragma once

struct event_base;
struct loan;

/* Of standard input and output. NULL if they are not a terminal. This process must lead its
 * session, and ignore SIGHUP. */
struct loan *loan_begin(struct event_base *base);
/* Puts the terminal's modes back. A program that still asks gets the end of input. Accepts NULL. */
void loan_end(struct loan *loan);
