// The page of a browser guest.
import sodium from "libsodium-wrappers-sumo";
import { fromHex, toHex } from "./base/bytes";
import { Refusal } from "./base/text";
import { Client } from "./features/client";
import { part } from "./ui/dom";
import { askForName, showEnding, showRoom } from "./ui/door";
import { RoomPage } from "./ui/room-page";
import { recall, store } from "./ui/storage";
import { restoreTheme, switchTheme } from "./ui/theme";
import { type Invite, parseInvite, webLink } from "./wire/invite";
import { type Id, identityFromSeed, KEY_SIZE, random, RoomKeys } from "./wire/keys";

interface Guest {
  seed: string;
  name: string;
}

/** A tab keeps its guest for each room, so that a reload is the same member with the same grant. */
function recallGuest(room: Id): Guest | undefined {
  const [seed, name] = recall("sessionStorage", room)?.split(" ") ?? [];
  return seed && name ? { seed, name } : undefined;
}

function keepGuest(room: Id, { seed, name }: Guest): void {
  store("sessionStorage", room, `${seed} ${name}`);
}

/** A phone's keyboard covers the page in place of shrinking it, unless the page follows this. */
function followViewport(viewport: VisualViewport): void {
  viewport.onresize = () => {
    document.body.style.height = viewport.scale === 1 ? `${viewport.height}px` : "";
    if (viewport.scale === 1) scrollTo(0, 0);
  };
}

function enter(invite: Invite, guest: Guest): void {
  const client = new Client(invite, identityFromSeed(fromHex(guest.seed)), guest.name);
  const { room, connection, uploads, downloads } = client;
  const page = new RoomPage(client);

  keepGuest(room.envelope.keys.id, guest);
  room.onMoved.listen(() => {
    keepGuest(room.envelope.keys.id, guest);
    history.replaceState(null, "", webLink(room.envelope.invite));
  });
  room.onEntered.listen(() => {
    if (!part("room").hidden) return;
    showRoom();
    room.notify(`You are in the room as ${room.self.name}. /help lists the commands.`);
    if (matchMedia("(pointer: fine)").matches) page.focusChat();
  });
  onbeforeunload = (event) => {
    if (uploads.busy || downloads.busy || room.chat.unsent.length) event.preventDefault();
  };
  connection.onEnded.listen((ending) => {
    onbeforeunload = null;
    if (ending.left) store("sessionStorage", room.envelope.keys.id);
    showEnding(ending);
  });
  connection.connect();
}

async function start(): Promise<void> {
  if (!location.hash) {
    const text =
      "To enter a room, open the whole link that its host gave you, with the part after the #.";
    showEnding({ title: "This is a hackhouse relay", text });
    return;
  }
  await sodium.ready;
  const invite = parseInvite(new URL(location.href));
  const known = recallGuest(new RoomKeys(invite.secret).id);
  enter(invite, known ?? { seed: toHex(random(KEY_SIZE)), name: await askForName() });
}

restoreTheme();
part("theme").onclick = switchTheme;
onhashchange = () => location.reload();
if (visualViewport) followViewport(visualViewport);
start().catch((error: unknown) => {
  showEnding(
    error instanceof Refusal
      ? { title: "This link does not work", text: error.message }
      : {
          title: "This browser cannot run the page",
          text: `It needs WebAssembly. ${String(error)}`,
        },
  );
});
