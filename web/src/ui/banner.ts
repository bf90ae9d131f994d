// The line that says why the room is out of reach.
import type { Client } from "../features/client";
import { fingerprintOf } from "../room/entering";
import { part, setText } from "./dom";

export function showConnection({ room, connection }: Client): void {
  const show = (text: string) => setText(part("banner"), text);

  connection.onDown.listen((reason, isLong) => {
    const cause = reason ? `The relay says: ${reason}.` : "The relay is out of reach.";
    show(
      isLong
        ? `${cause} The host may be gone, or the room may have a new link. This page keeps ` +
            "trying, but what you write may never be sent. /export saves the conversation."
        : `${cause} Reconnecting… What you write in the chat will be sent then.`,
    );
  });
  room.entering.onWaiting.listen(() =>
    show(
      `${room.entering.founderName} has yet to let you back in; your fingerprint is ` +
        `${fingerprintOf(room.self.id)}. What you write in the chat will be sent then.`,
    ),
  );
  room.onEntered.listen(() => show(""));
  connection.onEnded.listen(() => show(""));
  addEventListener("online", () => connection.check());
  document.addEventListener("visibilitychange", () => connection.check());
}
