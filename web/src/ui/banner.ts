// The line that says why the room is out of reach, and where else it can be found.
import type { Client } from "../features/client";
import { fingerprintOf } from "../room/entering";
import { type Invite, webLink } from "../wire/invite";
import { element, part } from "./dom";

/** In a new tab, since this one has the conversation. */
function offer(invite: Invite): (HTMLElement | string)[] {
  const link = element("a", "", invite.base.host);

  link.href = webLink(invite);
  link.target = "_blank";
  link.rel = "noreferrer";
  return [" To go on as a new guest, try ", link, "."];
}

export function showConnection({ room, connection, addresses }: Client): void {
  const show = (text: string, elsewhere?: Invite) => {
    const line = element("span", "", text, ...(elsewhere ? offer(elsewhere) : []));

    // An equal line is left alone, so that a screen reader does not say it again.
    if (!line.isEqualNode(part("banner").firstChild))
      part("banner").replaceChildren(...(text ? [line] : []));
  };
  const showAddress = () => {
    if (!room.connected) return;
    if (addresses.isWithdrawn)
      show(
        "The room has left this address: a reload or a cut will end your visit.",
        addresses.elsewhere,
      );
    else show("");
  };

  connection.onDown.listen((reason, isLong) => {
    const cause = reason ? `The relay says: ${reason}.` : "The relay is out of reach.";
    show(
      isLong || (addresses.isWithdrawn && !addresses.elsewhere)
        ? `${cause} The host may be gone, or the room may have a new address: ask for a new ` +
            "link. This page keeps trying, but what you write may never be sent. /export saves " +
            "the conversation."
        : `${cause} Reconnecting… What you write in the chat will be sent then.`,
      addresses.elsewhere,
    );
  });
  room.entering.onWaiting.listen(() =>
    show(
      `${room.entering.founderName} has yet to let you back in; your fingerprint is ` +
        `${fingerprintOf(room.self.id)}. What you write in the chat will be sent then.`,
    ),
  );
  room.onEntered.listen(showAddress);
  addresses.onChanged.listen(showAddress);
  connection.onEnded.listen(() => show(""));
  addEventListener("online", () => connection.check());
  document.addEventListener("visibilitychange", () => connection.check());
}
