// The page behind a terminal member's /desktop: noVNC on the WebSocket beside it.
import { part, setText } from "./ui/dom";
import { view } from "./ui/vnc";

function say(text: string, mayRetry: boolean): void {
  setText(part("desktop-message"), text);
  part("desktop-again").hidden = !mayRetry;
  part("desktop-cover").hidden = !text;
}

function connect(): void {
  const url = new URL(`vnc${location.search}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);

  socket.addEventListener("close", ({ reason }) => {
    say(
      `The desktop closed: ${reason || "check that hackhouse still runs, and that you have drive"}.`,
      true,
    );
  });
  say("Connecting to the desktop…", false);
  view(part("desktop-canvas"), socket, (connected) => {
    if (connected) say("", false);
  });
}

part("desktop-again").onclick = connect;
connect();
