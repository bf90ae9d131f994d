/* visit_sealed.h: the envelope and endpoint of a visit to a sealed room. Call visit_name first. */
#pragma once
#include "cli/visit.h"
#include "wire/sealed/invite.h"

extern const struct flag sealed_flags[], guest_flags[];

/* For a guest. With a NULL `operand` the invite comes from HACKHOUSE_INVITE or, if `may_ask`, from
 * standard input. The operand's token is blanked, to keep it out of `ps`. */
enum err visit_by_invite(struct visit *visit, const char *operand, bool may_ask, struct why *why);

/* For a founder: a new room on the relay that guests reach at `url`, whose id goes to *room. */
enum err visit_new_room(struct visit *visit, const struct url *url, struct why *why);
