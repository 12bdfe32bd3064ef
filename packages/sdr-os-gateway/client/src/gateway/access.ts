import { signal } from "@preact/signals";
import { stored } from "../stored";

/** Always set as a pair, so that a link to another gateway cannot have this one's token. */
export const [access, setAccess] = stored<{ gateway: string; token: string }>(
  "access",
  (found) => ({
    gateway: address(found.gateway),
    token: String(found.token ?? ""),
  }),
);

/** How the last request went. */
export const reach = signal<"reached" | "unreachable" | "refused">("reached");

export function signIn(gateway: string | null, token: string) {
  setAccess({ gateway: address(gateway), token });
  reach.value = "reached";
}

/** Takes `#token=…&gateway=…` from a printed link, and out of the address bar. */
export function adoptLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  const token = given.get("token");
  if (token) {
    signIn(given.get("gateway"), token);
    history.replaceState(null, "", "#/runs");
  }
}

function address(given: string | null | undefined): string {
  const url = given && URL.canParse(given) ? new URL(given) : new URL(".", location.href);
  return url.origin + url.pathname.replace(/\/$/, "");
}
