/* judge.h: the gate's inside. A script is walked as a shell would run it, on text in which marks
 * stand for what cannot be known. All strings live in the judge's arena. */
#pragma once
#include "gate/gate.h"
#include "gate/syntax.h"

/* Marks are control characters, which no judged script can hold or spell. */
#define UNKNOWN "\001" /* one value from outside the script */
#define MANY "\002"    /* any number of values: a command's output, what find found */
#define FETCHED "\003" /* downloaded or decoded text */
#define NUMBER "\004"  /* harmless as part of a name: a process id, a date */
#define GLOB "\005"    /* comes before a wildcard that the shell expands */
#define WORKDIR "\006" /* starts a path in the directory where the script began */
#define HOMEDIR "\007"
#define BREAK "\016"  /* between the elements of an array */
#define STORED "\022" /* the text of a file that was there before the script */
#define UNCERTAIN UNKNOWN MANY FETCHED STORED

#define JUDGE_DEPTH_MAX 96
#define JUDGE_EFFORT_MAX (48 << 20) /* bytes allocated, plus steps taken */

struct phrase {
    const char **at;
    size_t count, room;
};

/* A name and its value. Lists only grow at the front, so keeping a pointer keeps a moment. */
struct binding {
    const char *name, *value;
    const struct binding *next;
};

struct function {
    const struct syntax_node *node;
    bool called, running;
    int forks; /* the judge's count when it was entered */
    struct function *next;
};

struct judge {
    struct arena arena;
    struct gate_verdict *verdict;
    const struct binding *variables; /* PWD among them */
    const struct binding *aliases;
    const struct binding *files;   /* what the script has written, by resolved path */
    const struct binding *links;   /* symbolic links that it has made to guarded paths */
    const struct binding *running; /* the script files being walked */
    struct function *functions;
    size_t effort, removed, pipes;
    int depth;
    int forks;    /* pipelines, subshells and background jobs around this point */
    bool endless; /* within a loop that has no condition */
};

/* judge.c */

/* Asks for a confirmation. The first reason stands. */
PRINTF(2, 3) void judge_hold(struct judge *j, const char *format, ...);
/* Accounts for work. False once there is a verdict, so that the walk can stop. */
bool judge_spend(struct judge *j, size_t effort);
/* The same for one more level of nesting; after true the caller lowers `depth` again. */
bool judge_descend(struct judge *j);
void judge_bind(struct judge *j, const struct binding **list, const char *name, const char *value);
/* NULL if unbound. */
const char *judge_lookup(struct judge *j, const struct binding *list, const char *name);
void judge_set(struct judge *j, const char *variable, const char *value);
const char *judge_get(struct judge *j, const char *variable);

/* `list` is patterns parted by spaces or bars, in which * matches anything. */
bool text_in(const char *text, const char *list);
bool text_has(const char *text, const char *marks);
const char *text_replace(struct judge *j, const char *text, const char *old, const char *new);
/* What is left of `text` once a program has changed it in some unknown way. */
const char *text_derived(const char *text);

void phrase_add(struct judge *j, struct phrase *words, const char *word);
struct phrase phrase_from(struct phrase words, size_t first);
/* An empty string past the end. */
const char *phrase_nth(struct phrase words, size_t index);
const char *phrase_join(struct judge *j, struct phrase words, const char *separator);
/* Adds the non-empty pieces of `text`. */
void phrase_split(struct judge *j, struct phrase *words, const char *text, const char *separators);

/* expand.c. Substitutions are judged as they are met, and read `input`. */

void expand_fields(struct judge *j, const struct syntax_word *word, const char *input,
                   struct phrase *fields);
/* With no splitting, braces or wildcards, as in an assignment. */
const char *expand_text(struct judge *j, const struct syntax_word *word, const char *input);

/* walk.c. `input` is what a command would read, NULL for the terminal; each returns what it would
 * print. */

const char *walk_subshell(struct judge *j, const struct syntax_node *node, const char *input);
/* In the present shell, as eval does. */
const char *walk_script(struct judge *j, const char *script, const char *input);
/* In a new shell, with `arguments` as $1 and on. */
const char *walk_child_script(struct judge *j, const char *script, struct phrase arguments,
                              const char *input);
/* A function stays defined in the shared shell, so its body matters even if nothing calls it. */
void walk_uncalled_functions(struct judge *j);
/* Takes name=value. */
void walk_assign(struct judge *j, const char *assignment);
void walk_set_arguments(struct judge *j, struct phrase arguments);

/* path.c */

#define NETWORK_PATHS "/dev/tcp/* /dev/udp/*"

/* From the least to the most guarded. */
enum zone {
    ZONE_SINK, /* /dev/null and its like */
    ZONE_WORK, /* the working directory and temporary ones */
    ZONE_UNKNOWN,
    ZONE_OUTSIDE,
    ZONE_REPOSITORY, /* this and all below may not be written unasked */
    ZONE_PERSONAL,
    ZONE_SYSTEM,
    ZONE_DEVICE,
};

/* Anchored at /, WORKDIR, HOMEDIR or an unknown, with . and .. taken out. */
const char *path_resolve(struct judge *j, const char *path);
enum zone path_zone(struct judge *j, const char *path);
const char *path_name(const char *path);
/* Whether it is a home or top-level directory, or everything in one. */
bool path_is_root(struct judge *j, const char *path);
/* What the script wrote there, or NULL. */
const char *path_content(struct judge *j, const char *path);
/* These judge an act. `content` may be NULL if nothing is known of it. */
void path_write(struct judge *j, const char *path, const char *content);
void path_append(struct judge *j, const char *path, const char *content);
void path_empty(struct judge *j, const char *path);
void path_remove(struct judge *j, const char *path);
