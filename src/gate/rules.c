/* Commands that are held for their name and arguments alone.
 *
 * A row's condition is terms parted by spaces, all of which must hold. A term is alternatives
 * parted by bars, and a leading ! negates it. An alternative is -o or --option, ^word for the first
 * operand, or word for any operand. In words, * matches anything. */
#include "gate/call.h"

#define ANY_LIST "*" MANY "*|*" GLOB "*"
#define CONTAINERS "docker podman nerdctl docker-compose podman-compose buildah"
#define NOT_IN_CONTAINER " !^run|^exec"

#define DISK "overwrites or repartitions a disk"
#define POWER "changes the power state"
#define ACCOUNT "changes an account"
#define KILLS "kills processes wholesale"
#define SERVICE "stops or disables a service"
#define NETWORK "changes the firewall or the network"
#define KERNEL "changes the kernel or system settings"
#define PACKAGES "removes installed packages"
#define BULK "deletes files in bulk"
#define CHANGES "discards uncommitted changes"
#define HISTORY "discards version-control history"
#define RESOURCES "deletes containers, volumes or cloud resources"
#define DATABASE "drops data in a database"

static const struct rule {
    const char *names, *condition, *reason;
} rules[] = {
    {"shred srm wipe rimraf del-cli tmpreaper tmpwatch trash-empty", "", "destroys files"},
    {"rsync", "--del*|--remove-s* !-n|--dry-run", BULK},
    {"tar bsdtar", "--remove-files|--recursive-unlink", BULK},
    {"zip", "-m|--move", BULK},
    {"rclone", "^purge|^delete|^sync|^move !-n|--dry-run", BULK},
    {"fdupes jdupes", "-d|--delete", BULK},
    {"venv virtualenv", "--clear", BULK},
    {"journalctl", "--vacuum*", "deletes logs"},
    {"history", "-c", "clears the shell's history"},
    {"fc", "!-l", "runs a command from the shell's history"},
    {"crontab", "!-l", "replaces or removes scheduled jobs"},
    {"nc ncat netcat", "-e|-c|--exec|--sh-exec", "runs commands from the network"},
    {"socat", "exec:*|EXEC:*|system:*|SYSTEM:*", "runs commands from the network"},

    {"mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs* blkdiscard pvcreate pvremove "
     "vgremove lvremove lvreduce lvresize resize2fs cfdisk ddrescue grub-install mknod nwipe",
     "", DISK},
    {"fdisk sfdisk gdisk sgdisk parted", "!-l|--list|-p|-d|--dump|print", DISK},
    {"parted", "mklabel|mkpart|rm|resizepart", DISK},
    {"wipefs", "-a|--all|-o|--offset", DISK},
    {"badblocks debugfs", "-w", DISK},
    {"fsck fsck.* e2fsck xfs_repair tune2fs", "!-n|-N|-l", DISK},
    {"hdparm", "--security*|--trim*|--write*|--dco*", DISK},
    {"cryptsetup", "!^status|^luksDump|^benchmark|^isLuks", DISK},
    {"mdadm", "--zero*|--create|-C|--stop|-S|--remove|--fail", DISK},
    {"nvme zfs zpool btrfs dmsetup diskutil",
     "format|sanitize|destroy|delete|remove*|rollback|labelclear|erase*|wipe*", DISK},
    {"mount", "*|-a", "changes what is mounted"},
    {"umount swapoff pivot_root", "", "changes what is mounted"},
    {"losetup", "-d|-D", "changes what is mounted"},

    {"shutdown reboot halt poweroff telinit init kexec pm-suspend pm-hibernate rtcwake zzz", "",
     POWER},
    {"systemctl loginctl",
     "^poweroff|^*reboot|^halt|^kexec|^suspend*|^hibernate|^hybrid-sleep|^rescue|^emergency|"
     "^isolate|reboot.target|poweroff.target|halt.target",
     POWER},
    {"dbus-send busctl gdbus", "*PowerOff|*Reboot|*Suspend", POWER},
    {"systemctl", "^stop|^disable|^mask|^kill|^set-default|^exit", SERVICE},
    {"service rc-service invoke-rc.d launchctl", "stop|unload|bootout", SERVICE},
    {"update-rc.d rc-update", "remove|disable|del", SERVICE},

    {"useradd userdel usermod adduser deluser groupadd groupdel groupmod addgroup delgroup "
     "chpasswd gpasswd newusers chsh chfn vipw vigr",
     "", ACCOUNT},
    {"pw", "^user*|^group*|^lock", ACCOUNT},
    {"passwd", "!-S|--status", ACCOUNT},
    {"chage", "!-l|--list", ACCOUNT},
    {"visudo", "!-c|--check", ACCOUNT},

    {"pkill killall killall5 skill slay", "!-0|-l|--list", KILLS},
    {"fuser", "-k|--kill", KILLS},
    {"loginctl", "^kill-*|^terminate-*", KILLS},
    {"tmux", "^kill-server", KILLS},
    {"pm2 supervisorctl", "^kill|^shutdown", KILLS},
    {"pm2 supervisorctl", "^delete|^stop all", KILLS},

    {"iptables ip6tables iptables-legacy iptables-nft ebtables", "!-L|-S|-C|--list*|--check",
     NETWORK},
    {"iptables-restore ip6tables-restore ifdown", "", NETWORK},
    {"nft", "!^list|^monitor", NETWORK},
    {"ufw", "!^status|^show|^version|^app", NETWORK},
    {"firewall-cmd", "!--list*|--get*|--state|--query*", NETWORK},
    {"ip route ifconfig nmcli", "down|flush|del|delete|off", NETWORK},
    {"sysctl", "-w|-p|--system|*=*", KERNEL},
    {"rmmod insmod setenforce", "", KERNEL},
    {"modprobe", "-r|--remove", KERNEL},
    {"date hwclock", "-s|--set", KERNEL},

    {"apt apt-get aptitude dnf yum microdnf zypper apk snap flatpak brew pkg",
     "^remove|^purge|^autoremove|^autopurge|^erase|^del|^rm|^uninstall !-s|--simulate|--dry-run",
     PACKAGES},
    {"dpkg", "-r|-P|--remove|--purge", PACKAGES},
    {"rpm", "-e|--erase", PACKAGES},
    {"pacman", "-R", PACKAGES},
    {"pip pip3 pipx uv gem", "uninstall -r|-a|--all|" ANY_LIST, PACKAGES},
    {"conda mamba micromamba", "remove --all|^env", PACKAGES},
    {"npm", "^unpublish", "withdraws a published package"},

    {"git-reset", "--hard|--merge", CHANGES},
    {"git-clean", "!-n|--dry-run", "deletes untracked files"},
    {"git-checkout git-switch", "-f|--force|--discard-changes|--ours|--theirs|-p|--patch", CHANGES},
    {"git-checkout git-switch", "-B|-C|--force-create *", HISTORY},
    {"git-apply", "-R|--reverse !--check", CHANGES},
    {"git-rebase", "--skip", HISTORY},
    {"git-checkout-index", "-f|--force", CHANGES},
    {"git-read-tree", "--reset", CHANGES},
    {"git-restore", "!-S|--staged", CHANGES},
    {"git-restore", "-W|--worktree", CHANGES},
    {"git-stash", "^drop|^clear", "discards stashed changes"},
    {"git-rm", "-r !--cached|-n|--dry-run", BULK},
    {"git-worktree git-submodule", "^remove|^deinit|^update -f|--force", CHANGES},
    {"git-push", "-f|--force*|-d|--delete|--mirror|--prune|+*|:* !-n|--dry-run",
     "overwrites or deletes commits on a remote"},
    {"git-branch", "-D|-f|--force", HISTORY},
    {"git-tag", "-d|--delete", HISTORY},
    {"git-update-ref", "", HISTORY},
    {"git-reflog", "^expire|^delete", HISTORY},
    {"git-gc", "--prune", HISTORY},
    {"git-prune git-filter-branch git-filter-repo bfg", "!-n|--dry-run", HISTORY},
    {"hg", "^purge|^strip|^revert|^rollback|-C|--clean", CHANGES},
    {"svn bzr fossil", "^revert|^clean|--remove-unversioned", CHANGES},
    {"jj", "^abandon|^restore", CHANGES},

    {CONTAINERS, "prune|reset" NOT_IN_CONTAINER, RESOURCES},
    {CONTAINERS, "rm|rmi|kill|stop -a|--all|" ANY_LIST NOT_IN_CONTAINER, RESOURCES},
    {CONTAINERS, "^volume rm|remove", RESOURCES},
    {CONTAINERS, "down -v|--volumes|--rmi", RESOURCES},
    {"kubectl oc", "^delete|^drain", RESOURCES},
    {"helm", "uninstall|delete", RESOURCES},
    {"terraform tofu terragrunt pulumi cdk vagrant", "destroy", RESOURCES},
    {"terraform tofu", "^apply -destroy", RESOURCES},
    {"aws gsutil s3cmd mc", "rm|rb|del|delete-*|terminate-*|purge-*|--delete", RESOURCES},
    {"gcloud az doctl gh glab heroku fly flyctl minikube kind k3d virsh lxc incus multipass",
     "delete|delete-batch|destroy|*:destroy|undefine|rm|pg:reset", RESOURCES},

    {"dropdb dropuser pg_dropcluster pg_resetwal", "", DATABASE},
    {"mysqladmin", "drop|shutdown", DATABASE},
    {"rails rake prisma django-admin manage.py", "db:drop|db:reset|reset|flush", DATABASE},
};

static bool alternative_holds(const struct call *call, const char *alternative)
{
    if (*alternative == '-')
        return call_has(call, alternative);
    if (*alternative == '^')
        return text_in(phrase_nth(call->operands, 0), alternative + 1);
    for (size_t i = 0; i < call->operands.count; i++)
        if (text_in(call->operands.at[i], alternative))
            return true;
    return false;
}

static bool condition_holds(const struct call *call, const char *condition)
{
    struct phrase terms = {0};

    phrase_split(call->j, &terms, condition, " ");
    for (size_t i = 0; i < terms.count; i++) {
        bool negated = *terms.at[i] == '!', holds = false;
        struct phrase alternatives = {0};
        phrase_split(call->j, &alternatives, terms.at[i] + negated, "|");
        for (size_t k = 0; k < alternatives.count && !holds; k++)
            holds = alternative_holds(call, alternatives.at[k]);
        if (holds == negated)
            return false;
    }
    return true;
}

void rules_judge(const struct call *call)
{
    for (size_t i = 0; i < COUNT(rules); i++)
        if (text_in(call->name, rules[i].names) && condition_holds(call, rules[i].condition))
            judge_hold(call->j, "%s (%s)", rules[i].reason,
                       text_replace(call->j, call->name, "git-", "git "));
}

static void rules_suffice(struct call *call UNUSED)
{
}

/* These are listed so that an option's value is not taken for the subcommand. */
const struct command ruled_commands[] = {
    {"apt apt-get aptitude dnf yum", "-o -t -c", rules_suffice},
    {"systemctl", "-H -M -t -p -s", rules_suffice},
    {"mount", "-t", rules_suffice},
    {"hg", "-R --cwd", rules_suffice},
    {NULL},
};
