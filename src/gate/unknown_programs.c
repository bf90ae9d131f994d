/* Programs that no table describes, judged by the conventions that most programs follow. */
#include "gate/call.h"

/* These only look at their arguments, whatever the arguments resemble. */
#define READERS                                                                                    \
    "ls stat file man info help whatis apropos tldr which whereis type hash *grep rg ag ack less " \
    "more wc diff cmp od hexdump strings *sum df du ls* blkid findmnt smartctl fdisk sfdisk "      \
    "sgdisk gdisk parted wipefs dumpe2fs tune2fs hdparm isoinfo readlink realpath basename "       \
    "dirname fuser stty tput ps pidof apt* dpkg* pip* cargo brew logger"
#define DISKS                                                                                      \
    "/dev/sd* /dev/vd* /dev/hd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/mapper/* /dev/disk*"

/* Whether a command line seems to start here, as after a profiler or some other wrapper. */
static bool starts_command(struct phrase words)
{
    const char *name = path_name(words.at[0]), *next = phrase_nth(words, 1);

    if (text_in(name, "rm sh bash zsh shred chmod chown kill pkill shutdown xargs"))
        return *next == '-';
    return *next && text_in(name, "sudo dd find git mkfs* userdel usermod");
}

void unknown_program_judge(struct call *call)
{
    struct judge *j = call->j;

    if (text_in(call->name, READERS))
        return;
    for (size_t i = 0; i < call->arguments.count; i++) {
        struct phrase rest = phrase_from(call->arguments, i);
        const char *word = rest.at[0];
        if (starts_command(rest)) {
            call_judge(j, rest, call->input);
            return;
        }
        if (text_in(word, DISKS))
            judge_hold(j, "hands a disk to %s: %s", call->name, word);
        else if (text_in(word, "-o -out --out --output --output-file --outfile"))
            path_write(j, phrase_nth(rest, 1), NULL);
        else if (text_in(word, "--out=* --output=* --output-file=* --outfile=*"))
            path_write(j, strchr(word, '=') + 1, NULL);
        else if (text_in(word, "--exec --command") && text_has(phrase_nth(rest, 1), " "))
            walk_child_script(j, phrase_nth(rest, 1), (struct phrase){0}, NULL);
    }
}
