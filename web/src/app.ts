// The page of a browser guest.
import sodium from "libsodium-wrappers-sumo";
import { EMPTY, fromHex, toHex } from "./base/bytes";
import { Refusal } from "./base/text";
import { Client } from "./features/client";
import { turnedAway } from "./room/endings";
import { fingerprintOf } from "./room/entering";
import { part } from "./ui/dom";
import { askForName, showEnding, showKnocking, showRoom } from "./ui/door";
import { Focus } from "./ui/focus";
import { Kept } from "./ui/kept";
import { RoomPage } from "./ui/room-page";
import { recall, store } from "./ui/storage";
import { restoreTheme, switchTheme } from "./ui/theme";
import { type Invite, parseInvite, webLink } from "./wire/invite";
import { type Id, identityFromSeed, KEY_SIZE, random, RoomKeys } from "./wire/keys";

/** A phone held sideways, with its keyboard up, leaves less. */
const LOW_HEIGHT = 300;

const focus = new Focus();

interface Guest {
  seed: string;
  name: string;
}

/** What a tab keeps, it keeps under its link. Another limited link to a room makes another guest. */
const nameOf = ({ secret, ticket = EMPTY }: Invite): Id => new RoomKeys(secret).id + toHex(ticket);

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
    const isUnzoomed = viewport.scale === 1;

    document.body.style.height = isUnzoomed ? `${viewport.height}px` : "";
    document.body.classList.toggle("low", isUnzoomed && viewport.height < LOW_HEIGHT);
    if (isUnzoomed) scrollTo(0, 0);
  };
}

function enter(invite: Invite, guest: Guest): void {
  const client = new Client(invite, identityFromSeed(fromHex(guest.seed)), guest.name);
  const { room, connection, shell } = client;
  const link = () => nameOf(room.envelope.invite);
  const key = (what: "kept" | "removed") => `${link()}.${what}`;
  const kept = recall("sessionStorage", key("kept"));
  const page = new RoomPage(client, focus, new Kept(kept));
  let keptUnder = kept && key("kept");
  let isNew = true;

  const keep = () => {
    if (!keptUnder) return;
    store("sessionStorage", keptUnder);
    store("sessionStorage", (keptUnder = key("kept")), page.keepsake);
  };
  // A phone may discard a hidden tab with no further event.
  document.addEventListener("visibilitychange", keep);
  addEventListener("pagehide", keep);

  keepGuest(link(), guest);
  room.onMoved.listen(() => {
    keepGuest(link(), guest);
    keep();
    history.replaceState(null, "", webLink(room.envelope.invite));
  });
  room.onEntered.listen(() => {
    if (!isNew) return;
    isNew = false;
    keptUnder = key("kept");
    showRoom();
    room.notify(`You are in the room as ${room.self.name}. /help lists the commands.`, "state");
    page.placeKeys();
  });
  // A driver's Ctrl-W is meant for the shell, and a page cannot take that key from the browser.
  onbeforeunload = (event) => {
    if (shell.hasDrive || page.unfinished.length) event.preventDefault();
  };
  const showWait = (state: string) => {
    if (room.entering.isMember) showRoom();
    else showKnocking(state, guest.name, fingerprintOf(room.self.id));
  };
  connection.onDown.listen(() => showWait("The relay is out of reach. Reconnecting…"));
  room.entering.onWaiting.listen((isFounderHere) => {
    const host = room.entering.founderName;
    showWait(
      isFounderHere
        ? `${host} has been asked to let you in.`
        : `${host} is away, and will be asked on coming back.`,
    );
  });
  connection.onEnded.listen((ending) => {
    onbeforeunload = null;
    if (ending.how === "removed") store("sessionStorage", key("removed"), "yes");
    if (ending.how === "left") {
      store("sessionStorage", link());
      store("sessionStorage", key("kept"));
      keptUnder = undefined;
    }
    if (kept) showRoom();
    showEnding(ending);
  });
  room.entering.isMember = kept !== undefined;
  if (recall("sessionStorage", key("removed"))) connection.end(turnedAway("removed"));
  else connection.connect();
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
  const known = recallGuest(nameOf(invite));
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
