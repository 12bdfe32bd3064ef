import createClient from "openapi-fetch";
import { type Access, access, reach } from "./access";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type Problem = Schema["Problem"];
export type Reply<T> = Promise<{ data?: T; error?: unknown; response: Response }>;
export type Answer<T> = { data?: T; problem?: Problem };

const UNREACHABLE = {
  cause: "the gateway does not answer.",
  fix: "Is sdr-os serve running, and the tunnel up? A console hosted apart must be among its origins.",
};

export const REFUSED = { cause: "that token was refused.", fix: "Each launch makes a new one." };
const KNOCK_PATIENCE = 15_000;

export function api({ gateway, token }: Access = access.peek()) {
  return createClient<paths>({ baseUrl: gateway, headers: { Authorization: `Bearer ${token}` } });
}

/** What stands in the way of signing in like this, if anything. */
export async function knock(given: Access): Promise<Problem | undefined> {
  if (!/^[!-~]+$/.test(given.token)) {
    return { cause: "that is not a token.", fix: "It is what follows #token= in the link." };
  }
  const signal = AbortSignal.timeout(KNOCK_PATIENCE);
  const reply = await api(given)
    .GET("/api/health", { signal })
    .catch(() => undefined);
  if (reply?.data?.status === "ok") return undefined;
  if (reply?.response.status === 401) return REFUSED;
  return { cause: `no gateway answers at ${given.gateway}.`, fix: UNREACHABLE.fix };
}

/** The options of a request whose body is this file. */
export function fileBody(file: File) {
  const headers = { "Content-Type": "application/octet-stream" };
  return { headers, body: "", bodySerializer: () => file };
}

export function ofRun(id: string) {
  return { params: { path: { run_id: id } } };
}

/** A request's data, or what went wrong in words. It never throws. */
export async function ask<T>(request: () => Reply<T>): Promise<Answer<T>> {
  try {
    const { data, error, response } = await request();
    reach.value = response.status === 401 ? "refused" : "reached";
    if (response.ok) return { data };
    const unexplained = { cause: `the gateway answered with status ${response.status}.`, fix: "" };
    return { problem: isProblem(error) ? error : unexplained };
  } catch (error) {
    if ((error as Error).name !== "AbortError") reach.value = "unreachable";
    return { problem: UNREACHABLE };
  }
}

function isProblem(body: unknown): body is Problem {
  return typeof body === "object" && body !== null && "cause" in body;
}
