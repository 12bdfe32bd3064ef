import { signal } from "@preact/signals";
import { stored } from "../stored";

export type Access = { gateway: string; token: string };

/** Always set as a pair, so that a link to another gateway cannot have this one's token. */
const [access, setAccess] = stored<Access>("access", (found) => ({
  gateway: address(found.gateway),
  token: String(found.token ?? ""),
}));

export { access };

/** How the last request went. */
export const reach = signal<"reached" | "unreachable" | "refused">("reached");

export function signIn(given: Access) {
  setAccess(given);
  reach.value = "reached";
}

export function signOut() {
  signIn({ gateway: address(), token: "" });
}

/** The two parts of a link with `#token=…`, and perhaps `&gateway=…`. */
export function fromLink(text: string): Access | undefined {
  const [page, fragment] = text.trim().split("#");
  const given = new URLSearchParams(fragment);
  const token = given.get("token");
  return token ? { gateway: address(given.get("gateway") ?? page), token } : undefined;
}

/** Signs in with the link that opened this page, and takes it out of the address bar. */
export function adoptLink() {
  const given = fromLink(location.hash);
  if (given) {
    signIn(given);
    history.replaceState(null, "", "#/runs");
  }
}

/** By default, where this page came from. */
export function address(given?: string): string {
  const url = given && URL.canParse(given) ? new URL(given) : new URL(".", location.href);
  // What is no web address is kept as it is, to be refused and corrected.
  if (given && !url.protocol.startsWith("http")) return given;
  return url.origin + url.pathname.replace(/\/$/, "");
}
