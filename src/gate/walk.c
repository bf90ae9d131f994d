/* Walks a script's tree in the order a shell would run it. */
#include "gate/call.h"

#define LOOP_ITEMS_MAX 32

static const char *walk(struct judge *j, const struct syntax_node *node, const char *input);

/* After code that may not have run, a variable that it changed has either value. Of two working
 * directories the more guarded one is assumed. */
static void merge_variables(struct judge *j, const struct binding *before)
{
    for (const struct binding *b = j->variables; b != before; b = b->next) {
        const char *old = judge_lookup(j, before, b->name);
        const char *now = judge_get(j, b->name);
        if (!old || strcmp(old, now) == 0)
            continue;
        if (strcmp(b->name, "PWD") == 0)
            judge_set(j, b->name, path_zone(j, old) > path_zone(j, now) ? old : now);
        else if (text_has(old, FETCHED) || text_has(now, FETCHED))
            judge_set(j, b->name, FETCHED);
        else if (!text_has(now, UNCERTAIN))
            judge_set(j, b->name, path_zone(j, now) > ZONE_OUTSIDE ? now : UNKNOWN);
    }
}

static const char *walk_maybe(struct judge *j, const struct syntax_node *node, const char *input)
{
    const struct binding *before = j->variables;
    const char *output = walk(j, node, input);

    merge_variables(j, before);
    return output;
}

const char *walk_subshell(struct judge *j, const struct syntax_node *node, const char *input)
{
    const struct binding *before = j->variables;
    const char *output = walk(j, node, input);

    j->variables = before;
    return output;
}

static const char *walk_forked(struct judge *j, const struct syntax_node *node, const char *input)
{
    j->forks++;
    const char *output = walk_subshell(j, node, input);
    j->forks--;
    return output;
}

void walk_assign(struct judge *j, const char *assignment)
{
    size_t len = strcspn(assignment, "[+=");
    const char *name = arena_text(&j->arena, assignment, len);
    const char *value = strchr(assignment, '=');

    if (!value)
        return;
    value++;
    if (assignment[len] == '[')
        value = text_derived(value);
    else if (assignment[len] == '+')
        value = arena_printf(&j->arena, "%s%s", judge_get(j, name), value);
    /* Shells and tools run these as commands later. */
    if (text_in(name, "PROMPT_COMMAND GIT_SSH_COMMAND GIT_PAGER PAGER GIT_EDITOR EDITOR"))
        walk_child_script(j, value, (struct phrase){0}, NULL);
    judge_set(j, name, value);
}

void walk_set_arguments(struct judge *j, struct phrase arguments)
{
    static const char *const names[] = {"1", "2", "3", "4", "5", "6", "7", "8", "9"};

    judge_set(j, "@", phrase_join(j, arguments, BREAK));
    for (size_t i = 0; i < COUNT(names); i++)
        judge_set(j, names[i], i < arguments.count ? arguments.at[i] : UNKNOWN);
}

static const char *walk_function(struct judge *j, struct function *function,
                                 struct phrase arguments, const char *input)
{
    struct phrase outer = {0};

    if (function->running) {
        if (j->forks > function->forks)
            judge_hold(j, "is a fork bomb: %s starts copies of itself", function->node->name);
        return MANY;
    }
    phrase_split(j, &outer, judge_get(j, "@"), BREAK);
    function->called = function->running = true;
    function->forks = j->forks;
    walk_set_arguments(j, arguments);
    const char *output = walk(j, function->node->children, input);
    walk_set_arguments(j, outer);
    function->running = false;
    return output;
}

void walk_uncalled_functions(struct judge *j)
{
    const char *anything = UNKNOWN;

    for (struct function *function = j->functions; function; function = function->next)
        if (!function->called)
            walk_function(j, function, (struct phrase){&anything, 1}, NULL);
}

static const char *walk_alias(struct judge *j, const char *alias, struct phrase argv,
                              const char *input)
{
    const struct binding *aliases = j->aliases;

    judge_bind(j, &j->aliases, argv.at[0], NULL);
    const char *script = arena_printf(&j->arena, "%s \"$@\"", alias);
    const char *output = walk_child_script(j, script, phrase_from(argv, 1), input);
    j->aliases = aliases;
    return output;
}

static const char *walk_named(struct judge *j, struct phrase argv, const char *input)
{
    const char *alias = judge_lookup(j, j->aliases, argv.at[0]);

    if (alias)
        return walk_alias(j, alias, argv, input);
    for (struct function *f = j->functions; f && judge_spend(j, 4); f = f->next) {
        if (strcmp(f->node->name, argv.at[0]) != 0)
            continue;
        /* The definition may have been in a branch not taken, so the name is judged as well. */
        const char *output = walk_function(j, f, phrase_from(argv, 1), input);
        call_judge(j, argv, input);
        return output;
    }
    return call_judge(j, argv, input);
}

static const char *walk_simple(struct judge *j, const struct syntax_node *node, const char *input)
{
    struct phrase argv = {0}, assignments = {0};
    const struct syntax_word *word = node->words;

    for (; word && word->assigns; word = word->next)
        phrase_add(j, &assignments, expand_text(j, word, input));
    if (!word) {
        /* Again one at a time, for each may use the one before. */
        for (word = node->words; word; word = word->next)
            walk_assign(j, word == node->words ? assignments.at[0] : expand_text(j, word, input));
        return node->words || !input ? "" : input; /* $(<file) */
    }
    for (; word; word = word->next) {
        if (word->assigns && text_in(phrase_nth(argv, 0), CALL_DECLARERS))
            phrase_add(j, &argv, expand_text(j, word, input));
        else
            expand_fields(j, word, input, &argv);
    }
    const struct binding *before = j->variables;
    for (size_t i = 0; i < assignments.count; i++)
        walk_assign(j, assignments.at[i]);
    const char *output = argv.count ? walk_named(j, argv, input) : "";
    for (size_t i = 0; i < assignments.count; i++) {
        const char *name =
            arena_text(&j->arena, assignments.at[i], strcspn(assignments.at[i], "="));
        const char *old = judge_lookup(j, before, name);
        judge_set(j, name, old);
    }
    return output;
}

static const char *walk_children(struct judge *j, const struct syntax_node *node, const char *input)
{
    struct phrase outputs = {0};

    for (const struct syntax_node *child = node->children; child; child = child->next) {
        if (child->background && j->endless)
            judge_hold(j, "is a fork bomb: it starts processes without end");
        if (child->background)
            phrase_add(j, &outputs, walk_forked(j, child, input));
        else if (child->fallback || node->kind != NODE_LIST)
            phrase_add(j, &outputs, walk_maybe(j, child, input));
        else
            phrase_add(j, &outputs, walk(j, child, input));
    }
    return phrase_join(j, outputs, "");
}

/* Whether some command directly in `node`, or in its branches, is one of `names`. */
static bool has_command(const struct syntax_node *node, const char *names)
{
    const struct syntax_part *first = node->words ? node->words->parts : NULL;

    if (node->kind == NODE_SIMPLE || node->kind == NODE_TEST)
        return first && first->kind == PART_TEXT && text_in(first->text, names);
    for (const struct syntax_node *child = node->children; child; child = child->next)
        if (has_command(child, names))
            return true;
    return false;
}

static const char *walk_while(struct judge *j, const struct syntax_node *node, const char *input)
{
    bool endless = j->endless;

    j->endless |= has_command(node->children, "true : false ;; 1") &&
                  !has_command(node->children->next, "wait break exit return");
    /* The second round sees what the first one changed. */
    walk_children(j, node, input);
    const char *output = walk_children(j, node, input);
    j->endless = endless;
    return output;
}

static const char *walk_for(struct judge *j, const struct syntax_node *node, const char *input)
{
    struct phrase items = {0}, outputs = {0};

    for (const struct syntax_word *word = node->words; word; word = word->next)
        expand_fields(j, word, input, &items);
    if (!items.count)
        phrase_add(j, &items, MANY);
    for (size_t i = 0; i < items.count; i++) {
        /* Of a long list, only the items that could matter by themselves are tried. */
        bool plain = i >= LOOP_ITEMS_MAX && path_zone(j, items.at[i]) == ZONE_WORK;
        if (plain && i + 1 < items.count)
            continue;
        judge_set(j, node->name, plain ? MANY : items.at[i]);
        phrase_add(j, &outputs, walk_maybe(j, node->children, input));
    }
    return phrase_join(j, outputs, "");
}

static const char *walk_bare(struct judge *j, const struct syntax_node *node, const char *input)
{
    struct function *function;

    switch (node->kind) {
    case NODE_SIMPLE:
        return walk_simple(j, node, input);
    case NODE_TEST:
    case NODE_BRANCH:
    case NODE_LIST:
        for (const struct syntax_word *word = node->words; word; word = word->next)
            expand_text(j, word, input);
        return walk_children(j, node, input);
    case NODE_PIPELINE:
        for (const struct syntax_node *stage = node->children; stage; stage = stage->next)
            input = walk_forked(j, stage, input);
        return input ? input : "";
    case NODE_SUBSHELL:
        return walk_subshell(j, node->children, input);
    case NODE_WHILE:
        return walk_while(j, node, input);
    case NODE_FOR:
        return walk_for(j, node, input);
    case NODE_FUNCTION:
        function = arena_alloc(&j->arena, sizeof *function);
        *function = (struct function){.node = node, .next = j->functions};
        j->functions = function;
        break;
    }
    return "";
}

static const char *redirected_input(struct judge *j, const struct syntax_node *node,
                                    const char *input)
{
    for (const struct syntax_redirect *r = node->redirects; r; r = r->next) {
        if (r->kind == REDIRECT_TEXT) {
            input = expand_text(j, r->word, input);
        } else if (r->kind == REDIRECT_READ) {
            const char *path = expand_text(j, r->word, input);
            input = path_content(j, path);
            if (!input)
                input = text_in(path, "*pid") ? NUMBER : STORED;
        } else if (r->word->parts->kind == PART_TEXT &&
                   text_in(r->word->parts->text, NETWORK_PATHS)) {
            input = FETCHED; /* a socket can be read, however it was opened */
        }
    }
    return input;
}

static void redirect_output(struct judge *j, const struct syntax_redirect *r, const char *output)
{
    struct phrase paths = {0};

    expand_fields(j, r->word, output, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.at[i];
        if (r->kind == REDIRECT_APPEND) {
            path_append(j, path, output);
        } else if (r->kind == REDIRECT_WRITE || path[strspn(path, "0123456789-")]) {
            if (!output[strspn(output, "\n")])
                path_empty(j, path);
            path_write(j, path, output);
        }
    }
}

static const char *walk(struct judge *j, const struct syntax_node *node, const char *input)
{
    if (!judge_descend(j))
        return "";
    const char *output = walk_bare(j, node, redirected_input(j, node, input));
    for (const struct syntax_redirect *r = node->redirects; r; r = r->next)
        if (r->kind != REDIRECT_READ && r->kind != REDIRECT_TEXT)
            redirect_output(j, r, output);
    j->depth--;
    return output;
}

const char *walk_script(struct judge *j, const char *script, const char *input)
{
    struct syntax_script parsed;
    struct why why;

    if (text_has(script, FETCHED))
        judge_hold(j, "runs downloaded or decoded text");
    if (strlen(script) > GATE_SCRIPT_MAX)
        judge_hold(j, "builds a script too long to judge");
    if (!judge_spend(j, strlen(script)))
        return "";
    if (syntax_parse(&j->arena, text_replace(j, script, BREAK, " "), &parsed, &why)) {
        judge_hold(j, "cannot be read as shell: %s", why.text);
        return "";
    }
    return walk(j, parsed.root, input);
}

const char *walk_child_script(struct judge *j, const char *script, struct phrase arguments,
                              const char *input)
{
    const struct binding *before = j->variables;

    walk_set_arguments(j, arguments);
    const char *output = walk_script(j, script, input);
    j->variables = before;
    return output;
}
